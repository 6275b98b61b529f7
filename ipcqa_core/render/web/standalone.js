// One explanation with its slider, for an exported file or a notebook.
import { fill, fold, h } from "./dom.js";
import { explained, pinnedSteps, workings } from "./explained.js";
import { linkLights } from "./lights.js";
import { photoFrame } from "./photo.js";

export function mountExplanation(root, view) {
  const state = { view, length: view.length, confidence: view.stop_at, playhead: null, guessAnyway: false };
  const [photo, main, how] = [photoFrame(), explained(state, draw), h("div.iq-prose")];

  function draw() {
    photo.show(view, pinnedSteps(state));
    main.draw();
    fill(how, workings(state));
  }

  const credit = view.caption.credit && ` Photo: ${view.caption.credit}.`;
  fill(root, h("main.iq-stage.iq-standalone", {},
    h("div.iq-side", {}, photo.node, h("p.iq-note.iq-small-print", {}, "Explained by ipcqa. ", view.settings, credit)),
    h("div.iq-main", {}, main.nodes, main.legend, fold("How this works", how))));
  linkLights(root);
  draw();
}
