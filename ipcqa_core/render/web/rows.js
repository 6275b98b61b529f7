// The questions, each with its close-up, its answer and its SparseCode bar.
import { answerPill, kindOf, wordOf } from "./answers.js";
import { button, fill, h, keyedList, set, share } from "./dom.js";
import { cutOut } from "./photo.js";

const AXIS_STEP = 0.05; // coarse, so that the scale seldom changes while the slider moves

// The longest bar nearly fills its track.
function axisLimit(values) {
  return Math.max(Math.ceil(Math.max(...values.map(Math.abs)) / AXIS_STEP), 1) * AXIS_STEP;
}

function meter(name) {
  const [bar, number] = [h("div.iq-bar"), h("span.iq-number")];
  function update(value, text, limit) {
    const width = Math.abs(value) / limit / 2;
    set(bar, { "data-negative": value < 0, style: { left: share(value < 0 ? 0.5 - width : 0.5), width: share(width) } });
    number.textContent = text;
  }
  return { node: h("div.iq-meter", {}, h("span.iq-spoken", {}, name), h("div.iq-track", {}, bar), number), update };
}

function answerControls({ question, answer, text }, correct) {
  const flip = answerPill(answer, "button", {
    title: "Wrong? Click to flip it", "data-key": "flip", onclick: () => correct(question, !answer),
    "aria-label": `${text.question} ${wordOf(answer)}. Change to ${wordOf(!answer)}`,
  });
  const skip = { title: "Can't tell", "aria-label": `Can't tell: ${text.question}`, "data-key": "skip", "data-heir": "flip" };
  return [flip, answer !== null && button("?", () => correct(question, null), skip, "skip")];
}

function row(correct) {
  const [closeUp, index, trait, guess, answer] = [h("div.iq-close-up"), h("span.iq-index"), h("span.iq-trait"), h("div.iq-guess"), h("div.iq-answer")];
  const weight = h("span.iq-weight", { title: "The factor by which this answer changes the verdict's odds" });
  const [code, score] = [meter("SparseCode"), meter("Answer")];
  const node = h("li.iq-row.iq-step", { tabindex: 0 }, h("div.iq-figure", {}, closeUp, index), h("div.iq-question", {}, trait, " ", weight), guess, answer, h("div.iq-code", {}, code.node));
  let drawn = {};

  function update({ step, view, limits }, place) {
    const { question, text } = step;
    const scored = step.score != null;
    set(node, { "data-spot": question, "data-corrected": !!step.corrected, "data-spare": !!step.spare });
    set(index, { "data-answer": scored ? "score" : kindOf(step.answer) }).textContent = place + 1;
    [trait.textContent, weight.textContent] = [text.question, text.weight];
    if (drawn.photo !== view.photo || drawn.area !== String(step.close_up)) fill(closeUp, step.close_up && cutOut(view.photo, step.close_up));
    drawn = { photo: view.photo, area: String(step.close_up) };
    const undo = { "aria-label": `Undo your answer to: ${text.question}`, "data-key": "undo", "data-heir": "flip" };
    const whose = view.model_answers?.[question] === step.answer ? "added by you" : "your answer";
    fill(guess, h("span", { title: "The best guess after this answer" }, `${step.label} ${text.confidence}`),
      step.dissent && h("span.iq-dissent", {}, text.note),
      step.corrected && h("span.iq-corrected", {}, correct ? [whose, " ", button("Undo", () => correct(question), undo, "link")] : "answered by a person"));
    fill(answer, scored ? score.node : correct ? answerControls(step, correct) : answerPill(step.answer));
    if (scored) score.update(step.score, text.answer, limits.score);
    code.update(step.coefficient, text.coefficient, limits.code);
  }
  return { node, update };
}

// `correct(question, answer)` makes the answers into buttons. `corner` heads the questions.
export function stepRows(correct, corner = "Question, and best guess so far") {
  const [list, answerTitle] = [h("ol.iq-steps", { "aria-label": "Questions and answers" }), h("span.iq-answer")];
  const head = h("div.iq-row.iq-head", {}, h("div.iq-question", {}, corner), answerTitle, h("span.iq-code", {}, "SparseCode"));
  const [node, rows] = [h("div.iq-table", {}, head, list), keyedList(list, () => row(correct))];

  function show(view, steps) {
    const limits = { code: axisLimit(steps.map((step) => step.coefficient)), score: axisLimit(steps.map((step) => step.score ?? 0)) };
    set(node, { "data-close-ups": !!steps[0].close_up, "data-only-codes": view.only_codes });
    answerTitle.textContent = view.caption.score_name || "Answer";
    rows(steps.map((step) => ({ step, view, limits })), ({ step }) => step.question);
  }
  return { node, show };
}
