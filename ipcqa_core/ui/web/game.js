// "You answer": the visitor thinks of a class. A game is its list of moves, kept in the browser for each model.
import { answerPill } from "../../render/web/answers.js";
import { asQuestion, button, counted, field, fill, h } from "../../render/web/dom.js";
import { candidateBars } from "../../render/web/verdict.js";
import { classList } from "./classes.js";
import { recall, remember } from "./memory.js";
import { replyButtons, restAfterTap } from "./replies.js";
import { newestOnly } from "./requests.js";

const [LONG_GAME, LIKELY] = [20, 0.5]; // a long game ventures a likely guess now and then
const AFTER_A_MISS = 3; // more answers, which can outweigh the one that misled

// Starting again is a move too, so Undo takes it back.
function positionAfter(moves) {
  const game = moves.slice(moves.findLastIndex((move) => move.restart) + 1);
  return {
    answers: game.filter((move) => move.question).map(({ question, answer }) => [question, answer]),
    rejected: game.filter((move) => move.reject).map((move) => move.reject),
    sinceMiss: game.some((move) => move.reject) ? game.length - 1 - game.findLastIndex((move) => move.reject) : Infinity,
    won: game.some((move) => move.won),
  };
}

export function gamePanel(app) {
  const models = app.boot.models.filter(({ plays }) => plays);
  const games = { model: null, moves: {}, ...recall("games") };
  const [intro, play, answered, standing] = [h("div.iq-spread"), h("div.iq-play-area", { "aria-live": "polite" }), h("ol.iq-answered"), h("p.iq-note")];
  const [controls, crowd, bars, classes, newest] = [h("div.iq-spread"), h("div.iq-crowd", { "aria-hidden": "true" }), candidateBars(), classList(), newestOnly()];
  const node = h("div.iq-game", {}, h("div.iq-stack", {}, intro, play, controls, answered),
    h("div.iq-card.iq-stack", {}, h("h2", {}, "Candidates"), standing, crowd, bars.node, classes.node));
  const movesOf = (model) => games.moves[model] ?? [];
  const firstModel = () => (models.find(({ id }) => id === (games.model ?? app.state.view?.model)) ?? models[0]).id;
  let [turn, waiting] = [null, false];

  async function goTo(moves, model = games.model) {
    const { answers, rejected } = positionAfter(moves);
    waiting = true;
    node.setAttribute("aria-busy", "true");
    try {
      turn = await newest(app.backend.call("game", { model, corrections: answers, rejected }));
      [games.model, games.moves[model]] = [model, moves];
      remember("games", games);
      app.complain("");
    } catch (error) {
      app.complain(error.message);
    }
    waiting = false;
    node.removeAttribute("aria-busy");
    show();
  }

  function make(move) {
    if (waiting) return;
    restAfterTap(play);
    goTo([...movesOf(games.model), move]);
  }

  function prompt({ answers, sinceMiss, won }) {
    const [[best], number] = [turn.leaders, answers.length];
    const heading = (small, large) => [h("p.iq-note", {}, small), h("h2.iq-prompt", {}, large)];
    const again = button("Play again", () => make({ restart: true }), { "data-key": "again" }, "primary");
    if (won) return [heading(`Found in ${counted(number, "question")}`, `${best.label}!`), again];
    const venture = number >= LONG_GAME && number % 5 === 0 && best?.confidence >= LIKELY;
    const others = turn.candidates.length > 1;
    if (best && (((turn.sure || venture) && sinceMiss >= AFTER_A_MISS) || !turn.question || !others)) {
      return [heading(`I am ${best.percent} sure`, `Is it: ${best.label}?`), h("div.iq-actions", {},
        button("That's it", () => make({ won: true }), { "data-key": "won" }, "primary"),
        others && button(turn.question ? "No, keep asking" : "No", () => make({ reject: best.class_id }), { "data-key": "miss" }))];
    }
    if (!turn.question) return [heading("No question is left", "I can't tell from these answers."), again];
    return [heading(`Question ${number + 1}. Does it have, or show…`, asQuestion(turn.question)),
      replyButtons("Your answer", (answer) => make({ question: turn.question, answer }), "Don't know")];
  }

  function show() {
    const [model, moves] = [app.model(games.model), movesOf(games.model)];
    if (!turn) return fill(play, h("div.iq-actions", {}, button("Try again", draw), button("Start again", () => goTo([], firstModel()))));
    const position = positionAfter(moves);
    fill(intro, h("p", {}, h("b", {}, "Now you answer. "), `Think of ${model.scope}, and answer for a typical picture of it.`),
      field("Play with", models.map(({ id, title }) => [id, title]), model.id, (id) => goTo(movesOf(id), id)));
    fill(play, prompt(position));
    fill(controls,
      button("Undo", () => waiting || goTo(moves.slice(0, -1)), { disabled: !moves.length, "data-key": "undo" }),
      position.answers.length > 0 && button("Start again", () => make({ restart: true }), { "data-key": "restart", "data-heir": "undo" }, "link"));
    fill(answered, position.answers.map(([question, answer], index) =>
        h("li", {}, h("span.iq-number", {}, index + 1), h("span", {}, asQuestion(question)), answerPill(answer, "span", {}, answer === null ? "Don't know" : undefined))).reverse());
    const [left, all] = [turn.possible.length, model.classes.length];
    standing.textContent = left === all ? `All ${all} are still possible.` : `Still fitting your answers: ${left} of ${all}.`;
    if (crowd.children.length !== model.classes.length) fill(crowd, model.classes.map(([, label]) => h("i", { title: label })));
    const possible = new Set(turn.possible);
    for (const [index, dot] of [...crowd.children].entries()) dot.toggleAttribute("data-out", !possible.has(index));
    bars.show(turn.leaders);
    classes.show(model);
  }

  function draw() {
    if (!models.length) return fill(node, h("p", {}, "No model here was trained with the method “ip”, which the game needs."));
    if (!turn && !waiting) goTo(movesOf(firstModel()), firstModel());
  }
  return { node, draw };
}
