// How Yes, No and Can't tell look.
import { h } from "./dom.js";

const ANSWERS = { true: ["yes", "Yes"], false: ["no", "No"], null: ["unsure", "Can't tell"] };

export function kindOf(answer) {
  return ANSWERS[answer][0];
}

export function wordOf(answer) {
  return ANSWERS[answer][1];
}

export function answerPill(answer, tag = "span", attributes = {}, word = wordOf(answer)) {
  return h(`${tag}.iq-pill`, { "data-answer": kindOf(answer), ...attributes }, word);
}
