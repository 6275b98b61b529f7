// One picture, explained by several methods side by side under one slider.
import { button, counted, field, fill, fold, h, keyedList, set } from "../../render/web/dom.js";
import { guessButton } from "../../render/web/explained.js";
import { accuracyRemark, lengthControl, shownLength, shownStage, stopRemark } from "../../render/web/length.js";
import { photoFrame } from "../../render/web/photo.js";
import { stepRows } from "../../render/web/rows.js";
import { unfamiliarCard } from "../../render/web/verdict.js";
import { comparisonOf, standInNote } from "./comparison.js";
import { gallery } from "./gallery.js";
import { credit } from "./picture.js";
import { newestOnly, same } from "./requests.js";
import { asShown, downloadButtons, linkField } from "./share.js";

function verdictOf(view, state, briefly = false) {
  const { lead } = shownStage(view, state);
  const after = view.sequential && (!briefly || !!state.confidence) && ` after ${counted(shownLength(view, state), "question")}`;
  return [h("b", {}, lead.text), h("span.iq-note", {}, lead.sure, after)];
}

function column(state) {
  const [head, rows, remarks] = [h("div.iq-column-head"), stepRows(), h("p.iq-note")];
  const node = h("section.iq-column.iq-card.iq-stack", {}, head, rows.node, remarks);
  function update(view) {
    set(node, { "aria-label": view.caption.method_title });
    fill(head, h("h2", {}, view.caption.method_title), h("p.iq-note", {}, view.caption.method_summary),
      h("p.iq-note", {}, `Classifier: ${view.classifier_title}.`), h("p.iq-column-verdict", {}, verdictOf(view, state)));
    rows.show(view, shownStage(view, state).steps);
    remarks.textContent = [stopRemark(view, state), accuracyRemark(view, state), view.out_of_view].join(" ");
  }
  return { node, update };
}

export function comparePanel(app) {
  const { state, backend } = app;
  const [photo, strip, control, newest] = [photoFrame(), gallery(app), lengthControl(state, app.redraw), newestOnly()];
  const [presets, notes, choices, settings] = [h("div.iq-presets", { role: "group", "aria-label": "Presets" }), h("p.iq-note"), h("div.iq-choices"), h("div.iq-fields")];
  const [notice, verdicts, columns, legend] = [h("div", { "aria-live": "polite" }), h("div.iq-verdicts"), h("div.iq-columns"), h("p.iq-note")];
  const [showColumns, link] = [keyedList(columns, () => column(state)), linkField("Link to this comparison")];
  const downloads = downloadButtons(app, "Download", ["png", "svg", "pdf", "json"], () => ({ ...plan.request, methods: plan.methods, ...asShown(state, views) }));
  const results = h("div.iq-stack", {}, h("div.iq-sliding", {}, control.node, control.stopping, verdicts), columns, legend, backend.live && downloads, link.node);
  let [plan, loadedFor, views, failure] = [null, null, [], ""];

  function choose(changes) {
    state.compare = { ...state.compare, ...changes };
    app.redraw();
  }

  async function load(requests) {
    [loadedFor, failure] = [requests, ""];
    const shown = same(plan.request.picture, state.picture) ? state.view : null;
    const explain = async (request) => {
      const view = await backend.call("explain", { ...request, window: shown?.window }, `compare ${request.method}`);
      return { ...view, photo: view.photo ?? shown.photo };
    };
    results.setAttribute("aria-busy", "true");
    try {
      views = await newest(Promise.all(requests.map(explain)));
    } catch (error) {
      [views, failure] = [[], error.message];
    }
    results.removeAttribute("aria-busy");
    show();
  }

  function drawChoices() {
    const { preset, methods, widest, model, request } = plan;
    fill(presets, plan.presets.map(({ id, title, about }) =>
      h("button", { "aria-pressed": String(id === preset?.id), "data-key": id, onclick: () => choose({ choice: id }) }, h("b", {}, title), h("span.iq-note", {}, about))));
    const toggle = (name, on) => choose({ choice: (on ? [...methods, name] : methods.filter((other) => other !== name)).join() });
    fill(choices, widest.methods.map(({ name, title }) => h("label.iq-choice", {}, h("input", { type: "checkbox", "data-key": name,
      checked: methods.includes(name), disabled: same(methods, [name]), onchange: (event) => toggle(name, event.target.checked) }), title)));
    const classifiers = new Map(model.methods.filter(({ name }) => methods.includes(name)).flatMap((method) => method.classifiers));
    fill(settings, backend.live && field("Classifier, for the methods that have it", [["", "Each method's own"], ...classifiers], request.classifier, (classifier) => choose({ classifier })));
    fill(notes, standInNote(app, plan) || `Model: ${model.title}.`, state.corrections.length > 0 && " Your corrections are left out here.", " ", credit(plan.example));
    strip.show(plan.example, plan.suits);
  }

  function show() {
    const [first] = views;
    const retry = () => draw(load(loadedFor));
    fill(notice, failure && h("div.iq-unfamiliar", {}, h("p", {}, failure), h("div", {}, button("Try again", retry))),
      first?.unfamiliar && unfamiliarCard(first, !state.guessAnyway && h("div", {}, guessButton(state, app.redraw))));
    results.hidden = !first || (!!first.unfamiliar && !state.guessAnyway);
    if (!first) return;
    photo.show(first);
    control.show(...views);
    fill(verdicts, views.map((view) => h("p", {}, h("span.iq-note", {}, view.caption.method_title), verdictOf(view, state, true))));
    showColumns(views, (view) => view.method);
    legend.textContent = [...new Set(views.flatMap((view) => view.legend))].join(" ");
    link.show(state);
  }

  function draw() {
    plan = comparisonOf(app);
    const requests = plan.methods.map((method) => {
      const offered = plan.model.methods.find(({ name }) => name === method).classifiers.some(([name]) => name === plan.request.classifier);
      return { ...plan.request, method, classifier: offered ? plan.request.classifier : null };
    });
    if (!same(requests, loadedFor)) load(requests);
    drawChoices();
    show();
  }

  const node = h("div.iq-stack", {}, h("div.iq-compare-top", {}, photo.node, presets, strip.node, notes),
    fold("Choose the methods and the classifier", choices, settings), notice, results);
  return { node, draw };
}
