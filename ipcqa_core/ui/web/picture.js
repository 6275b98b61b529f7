// The left column: the photograph, the gallery, and the model that was used.
import { button, fill, h, icon, options, outsideLink } from "../../render/web/dom.js";
import { pinnedSteps } from "../../render/web/explained.js";
import { photoFrame } from "../../render/web/photo.js";
import { areaChooser } from "./area.js";
import { gallery } from "./gallery.js";
import { AUTO, UNCORRECTED } from "./store.js";

const CROP = "M7 3v14h14M3 7h14v14";

export function chooseModel(app, model) {
  app.change(({ method }) => {
    const stays = model === AUTO || app.model(model).methods.some(({ name }) => name === method);
    return { model, method: stays ? method : null, classifier: null, ...UNCORRECTED };
  });
}

export function credit(example) {
  return example?.credit && h("span", {}, "Photo: ", example.source ? outsideLink(example.source, example.credit) : example.credit);
}

export function picturePanel(app) {
  const { state, boot, backend } = app;
  const [photo, strip, smallPrint] = [photoFrame(), gallery(app), h("div.iq-note.iq-small-print")];
  const area = areaChooser(app, () => enter.focus({ preventScroll: true }));
  const enter = button([icon(CROP), h("span", {}, "Choose another area")], area.open, {}, "on-photo");
  if (backend.live) photo.node.append(enter);
  let drawn = null;

  function modelChoice() {
    const automatic = state.model === AUTO ? `${app.model().title}, chosen for this picture` : "Choose for each picture";
    const entries = [[AUTO, automatic], ...boot.models.map(({ id, title }) => [id, title])];
    const attributes = { "data-key": "model", "aria-label": "Model", onchange: (event) => chooseModel(app, event.target.value) };
    return h("span", {}, "Model: ", backend.live && boot.models.length > 1 ? h("select", attributes, options(entries, state.model)) : app.model().title);
  }

  function draw() {
    photo.show(state.view, pinnedSteps(state));
    area.closeIfStale();
    strip.show();
    // After a refusal too, when the list must go back to the model in use.
    if (drawn !== state.view || smallPrint.querySelector("select")?.value !== state.model) {
      fill(smallPrint, modelChoice(), credit(app.example()), boot.examples_only && h("span", {}, boot.examples_only));
    }
    drawn = state.view;
  }
  return { node: h("div.iq-side", {}, area.node, photo.node, strip.node, smallPrint), draw };
}
