// Why not another class? The answers that speak against it, and the question that would settle it.
import { answerPill, wordOf } from "../../render/web/answers.js";
import { asQuestion, button, fill, h, options } from "../../render/web/dom.js";
import { shownLength, shownStage } from "../../render/web/length.js";
import { replyButtons } from "./replies.js";
import { newestOnly, same } from "./requests.js";

export function whyNotBox(app, correct) {
  const { state } = app;
  const [reply, newest] = [h("div.iq-stack", { "aria-live": "polite" }), newestOnly()];
  const rival = h("select", { onchange: load });
  let contrasts = null; // one for each length, so that the slider needs no request
  let [loadedFor, listedFor] = [null, null];

  async function load() {
    [contrasts, loadedFor] = [null, state.view];
    reply.setAttribute("aria-busy", "true");
    try {
      contrasts = await newest(app.backend.call("why_not", { ...app.request(), rival: rival.value }));
      draw();
    } catch (error) {
      fill(reply, h("p", {}, error.message, " ", button("Try again", load, {}, "link")));
    }
    reply.removeAttribute("aria-busy");
  }

  function difference({ verdict, rival: name }, { question, answer, percents, shown }, control) {
    return h("li", {}, h("div", {}, h("p.iq-trait", {}, asQuestion(question)),
      h("p.iq-note", {}, `Chance of ${wordOf(answer)}: ${percents[0]} for ${verdict}, ${percents[1]} for ${name}.${shown ? " One of the rows." : ""}`)), control);
  }

  function draw() {
    const [verdict, runnerUp] = shownStage(state.view, state).guesses.map((guess) => guess.class_id);
    if (!same(listedFor, [state.view.model, state.picture])) {
      listedFor = [state.view.model, state.picture];
      fill(rival, options([...app.model().classes].sort((a, b) => a[1].localeCompare(b[1])), runnerUp));
      fill(reply);
    }
    if (loadedFor !== state.view) load();
    if (!contrasts) return;
    const contrast = contrasts[shownLength(state.view, state) - 1];
    const { rival: name, against, separating } = contrast;
    if (rival.value === verdict) return fill(reply, h("p", {}, `${name} is the verdict.`));
    fill(reply,
      h("p", {}, against.length ? `These answers speak against ${name}:` : `None of the answers speaks clearly against ${name}.`),
      h("ul.iq-differences", {}, against.map((entry) => difference(contrast, entry, answerPill(entry.answer)))),
      separating && [h("p", {}, "This would best separate the two. What do you see?"), h("ul.iq-differences", {},
        difference(contrast, separating, replyButtons("Your answer", (answer) => correct(separating.question, answer))))]);
  }
  return { node: h("div", {}, h("label.iq-field", {}, h("span", {}, "Why not"), rival), reply), draw };
}
