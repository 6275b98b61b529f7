// A question of one's own. If the table has it, it can become a row.
import { answerPill } from "../../render/web/answers.js";
import { asQuestion, button, fill, h } from "../../render/web/dom.js";
import { shownStage } from "../../render/web/length.js";
import { cutOut } from "../../render/web/photo.js";
import { newestOnly, picked, same } from "./requests.js";

export function askBox(app, addRow, correctable) {
  const { state } = app;
  const [answer, newest] = [h("div.iq-reply.iq-stack", { "aria-live": "polite" }), newestOnly()];
  const text = h("input", { type: "text", maxlength: app.boot.max_question, placeholder: "Is the bill long?", required: true });
  const subject = () => picked(app.request(), ["picture", "crop", "model", "method"]);
  let [askedOf, reply] = [null, null];

  async function submit(event) {
    event.preventDefault();
    reply = null;
    fill(answer, "Looking…");
    try {
      reply = await newest(app.backend.call("ask", { ...app.request(), question: text.value }));
      draw();
    } catch (error) {
      fill(answer, error.message);
    }
  }

  function rowOffer({ trait, trait_answer }) {
    const number = 1 + shownStage(state.view, state).steps.findIndex((step) => step.question === trait);
    if (number) return h("p.iq-note", {}, `This is row ${number}.`);
    // A method on labelled attributes has other questions than the table's.
    const fits = app.model().methods.find(({ name }) => name === state.view.method).corrects === "questions";
    if (!trait || !fits || !correctable()) return h("p.iq-note", {}, "This answer does not enter the verdict.");
    return h("div", {}, button(`Add “${asQuestion(trait)}” as a row`, () => addRow(trait, trait_answer), { "data-key": "add" }));
  }

  function draw() {
    if (!same(subject(), askedOf)) {
      [askedOf, reply] = [subject(), null];
      newest(Promise.resolve());
      fill(answer);
    }
    if (!reply) return;
    const unsure = reply.answer === null;
    fill(answer,
      h("div.iq-actions", {}, reply.close_up && h("div.iq-close-up", { role: "img", "aria-label": `The ${reply.part}` }, cutOut(state.view.photo, reply.close_up)),
        h("span.iq-trait", {}, asQuestion(reply.question)), answerPill(reply.answer), !unsure && reply.percent && h("span.iq-note", {}, `${reply.percent} sure`)),
      h("p", {}, reply.reading && `Read as: ${reply.reading}. `, unsure && reply.reason), rowOffer(reply));
  }

  const form = h("form.iq-fields", { onsubmit: submit }, h("label.iq-field", {}, h("span", {}, "A yes/no question about the picture"), text),
    h("button.iq-button.iq-primary", { type: "submit" }, "Ask"));
  return { node: h("div", {}, form, answer), draw };
}
