// The first tab: the photograph beside its explanation, with the ways to push back.
import { wordOf } from "../../render/web/answers.js";
import { asQuestion, button, fill, h, set } from "../../render/web/dom.js";
import { explained, isGuessing } from "../../render/web/explained.js";
import { shownLength, shownStage } from "../../render/web/length.js";
import { linkLights } from "../../render/web/lights.js";
import { cutOut } from "../../render/web/photo.js";
import { askBox } from "./ask.js";
import { howBox } from "./how.js";
import { chooseModel, picturePanel } from "./picture.js";
import { replyButtons, restAfterTap } from "./replies.js";
import { shareBox } from "./share.js";
import { UNCORRECTED } from "./store.js";
import { whyNotBox } from "./why_not.js";

export function explainPanel(app) {
  const { state, backend } = app;

  // Without an answer it undoes. The rows on show stay where they are, and so do those that an earlier correction kept.
  function correct(question, answer) {
    const length = shownLength(state.view, state);
    const shown = shownStage(state.view, state).steps.slice(0, length).map((step) => step.question);
    const keep = state.keep?.length > length ? state.keep : shown;
    const undo = answer === undefined || (keep.includes(question) && state.view.model_answers[question] === answer);
    restAfterTap(node);
    app.amend(["picture", "crop", "model", "method"], (next) => {
      const answers = new Map(next.corrections).set(question, answer);
      if (undo) answers.delete(question);
      return { length, confidence: null, ...(answers.size ? { corrections: [...answers], keep } : UNCORRECTED) };
    });
  }

  function betterModel(kind) {
    const better = state.view.better_model && app.model(state.view.better_model);
    return better && button(`Try the ${better.title} model`, () => chooseModel(app, better.id), {}, kind);
  }

  const [turn, hint, pointer] = [h("div.iq-turn"), h("p.iq-note"), h("p.iq-pointer")];
  const advice = () => [h("p", {}, `The ${app.model().title} model can name ${app.model().scope}.`), betterModel("primary")];
  const [picture, main] = [picturePanel(app), explained(state, app.redraw, { correct: backend.live && correct, advice, below: [turn, hint] })];
  const correctable = () => backend.live && !state.view.caption.score_name && isGuessing(state);
  const tools = [
    { title: "Ask your own question", box: askBox(app, correct, correctable), offered: () => backend.live },
    { title: "Why not…?", box: whyNotBox(app, correct), offered: correctable },
    { title: "Share", box: shareBox(app), offered: () => true },
    { title: "How this works", box: howBox(app), offered: () => true },
  ];
  let openTool = null;
  const toggles = tools.map((tool) => h("button", { onclick: () => toggle(tool) }, tool.title));
  const column = h("div.iq-main", {}, pointer, main.nodes, h("div.iq-tools", {}, toggles),
    tools.map(({ title, box }) => set(box.node, { class: "iq-stack iq-card", role: "region", "aria-label": title })), main.legend);
  const node = h("div.iq-stage", {}, picture.node, column);
  linkLights(node);

  function toggle(tool) {
    openTool = openTool === tool ? null : tool;
    draw();
    openTool?.box.node.scrollIntoView({ block: "nearest" });
  }

  function drawTurn() {
    const { question, seen, close_up: area } = (correctable() && state.view.deciding[shownLength(state.view, state) - 1]) || {};
    fill(turn, question && [
      area && h("div.iq-close-up", {}, cutOut(state.view.photo, area)),
      h("div", { "aria-live": "polite" }, h("p.iq-note", {}, h("b", {}, "Your turn. "), "This would best test the verdict:"), h("p.iq-trait", {}, asQuestion(question)),
        h("p.iq-note", {}, seen === null ? "The model could not tell." : `The model said ${wordOf(seen)}.`)),
      replyButtons("Your turn", (answer) => correct(question, answer)),
    ]);
    fill(hint, correctable() && ["Is an answer wrong? Click it to flip it, or “?” if you can't tell. ",
      state.corrections.length > 0 && button("Undo all corrections", () => app.change(UNCORRECTED), { "data-key": "undo all" }, "link")]);
  }

  function draw() {
    picture.draw();
    main.draw();
    drawTurn();
    fill(pointer, !state.view.unfamiliar && state.view.better_model && ["Another model knows this picture better. ", betterModel("link")]);
    tools.forEach((tool, index) => {
      const open = tool === openTool && tool.offered();
      set(toggles[index], { hidden: !tool.offered(), "aria-expanded": String(open) });
      tool.box.node.hidden = !open;
      if (open) tool.box.draw();
    });
  }
  return { node, draw };
}
