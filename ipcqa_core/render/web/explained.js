// One explanation at one length: the verdict, the slider and the rows. The page and the HTML export both use it.
import { button, fill, h } from "./dom.js";
import { accuracyRemark, lengthControl, shownStage, stopRemark } from "./length.js";
import { stepRows } from "./rows.js";
import { unfamiliarCard, verdictCard } from "./verdict.js";

export function isGuessing(state) {
  return !state.view.unfamiliar || state.guessAnyway;
}

export function pinnedSteps(state) {
  return isGuessing(state) ? shownStage(state.view, state).steps : [];
}

export function guessButton(state, redraw) {
  return !state.guessAnyway && button("Show the closest guess", () => redraw(Object.assign(state, { guessAnyway: true })));
}

export function workings(state) {
  const { view } = state;
  const facts = [`It can name ${view.caption.scope}.`, accuracyRemark(view, state), view.caption.notice];
  return [...view.workings, view.settings, facts.join(" ")].map((paragraph) => h("p", {}, paragraph));
}

// `advice` gives what else the warning about an unfamiliar picture offers, and `below` follows the rows.
export function explained(state, redraw, { correct, advice = () => [], below = [] } = {}) {
  const [warning, verdict, control] = [h("div", { "aria-live": "polite" }), verdictCard(), lengthControl(state, redraw)];
  const rows = stepRows(correct, control.stopping);
  const [remarks, legend] = [h("p.iq-remarks", { "aria-live": "polite" }), h("p.iq-note")];
  const body = h("div.iq-explained", {}, verdict.node, control.node, rows.node, remarks, below);

  function draw() {
    const { view } = state;
    const stage = shownStage(view, state);
    fill(warning, view.unfamiliar && unfamiliarCard(view, h("div.iq-actions", {}, advice(), guessButton(state, redraw))));
    body.hidden = legend.hidden = !isGuessing(state);
    verdict.show(stage, view.caption.scope);
    control.show(view);
    rows.show(view, stage.steps);
    fill(remarks, stopRemark(view, state) && h("b", {}, stopRemark(view, state), " "), stage.remarks);
    legend.textContent = view.legend.join(" ");
  }
  return { nodes: [warning, body], legend, draw };
}
