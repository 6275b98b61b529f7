// The buttons with which a person answers a question.
import { answerPill } from "../../render/web/answers.js";
import { h } from "../../render/web/dom.js";

const DOUBLE_TAP_MS = 450;

// What follows an answer appears under the same finger, so for a moment `scope` takes no tap.
export function restAfterTap(scope) {
  scope.dataset.resting = "";
  setTimeout(() => delete scope.dataset.resting, DOUBLE_TAP_MS);
}

export function replyButtons(name, reply, unsure = "Can't tell") {
  const onkeydown = (event) => event.repeat && event.preventDefault();
  return h("div.iq-replies", { role: "group", "aria-label": name }, [true, false, null].map((answer) =>
    answerPill(answer, "button", { "data-key": `reply ${answer}`, onclick: () => reply(answer), onkeydown }, answer === null ? unsure : undefined)));
}
