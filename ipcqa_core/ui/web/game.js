// "You answer": the visitor thinks of a class. The whole game is the answers and the rejected guesses, kept in the browser.
function gamePanel(app) {
  const [node, newest] = [h("div.iq-game"), newestOnly()];
  const start = { answers: [], rejected: [], doubtedAt: -Infinity, won: false, before: null };
  let game = { ...start, model: null, turn: null };
  let waiting = false;

  async function advance(changes) {
    const next = { ...game, before: game, ...changes, model: app.state.model };
    waiting = true;
    node.setAttribute("aria-busy", "true");
    try {
      const turn = await newest(app.backend.call("game", { model: next.model, corrections: next.answers, rejected: next.rejected }));
      game = { ...next, turn };
    } catch (error) {
      app.complain(error.message);
    }
    waiting = false;
    node.removeAttribute("aria-busy");
    show();
  }

  const restart = () => advance(start);

  function goTo(other) {
    if (waiting) return;
    game = other;
    show();
  }

  function prompt({ answers, rejected, turn, doubtedAt, won }) {
    const best = turn.candidates[0].label;
    const key = (name) => ({ "data-key": name });
    if (won) return [h("h2.iq-prompt", {}, `${best}, in ${counted(answers.length, "question")}!`), button("Play again", restart, key("first"), "primary")];
    // After a wrong guess, a few more answers can outweigh the one that misled.
    const due = (turn.sure || (answers.length >= 20 && answers.length % 5 === 0)) && answers.length >= doubtedAt + 3;
    const others = turn.candidates.length > 1;
    if (due || !turn.question || !others) {
      const reject = () => waiting || advance({ rejected: [...rejected, turn.candidates[0].class_id], doubtedAt: answers.length });
      return [h("h2.iq-prompt", {}, `Is it: ${best}?`), h("div.iq-fields", {},
        button("That's it", () => goTo({ ...game, won: true, before: game }), key("first"), "primary"),
        others && button(turn.question ? "No, keep asking" : "No", reject, key("second")))];
    }
    const reply = (answer) => () => waiting || advance({ answers: [...answers, [turn.question, answer]] });
    return [h("p.iq-note", {}, `Question ${answers.length + 1}. Does it have, or show…`), h("h2.iq-prompt", {}, asQuestion(turn.question)),
      h("div.iq-fields", {},
        answerPill(true, "button", { type: "button", onclick: reply(true), ...key("first") }),
        answerPill(false, "button", { type: "button", onclick: reply(false), ...key("second") }),
        button("Don't know", reply(null), key("third")))];
  }

  function show() {
    const { answers, turn } = game;
    if (!turn) return;
    fill(node,
      h("div.iq-card", {}, h("p", {}, "Think of ", app.scopeButton(), " and answer for a typical picture of it."),
        h("div.iq-turn", { "aria-live": "polite" }, prompt(game)),
        h("div.iq-fields", {},
          button("Undo", () => goTo(game.before), { disabled: !game.before, "data-key": "undo" }),
          button("Start again", restart, { disabled: !answers.length })),
        h("ol.iq-answered", {}, answers.map(([question, answer]) => h("li", {}, asQuestion(question), " ", answerPill(answer))))),
      h("div.iq-card", {}, h("h2", {}, "Candidates"), h("ol.iq-candidates", {}, turn.candidates.map(({ label, confidence, percent }) =>
        h("li", {}, h("span", {}, label), h("span.iq-number", {}, percent),
          h("div.iq-share", { style: { width: `${100 * confidence}%` } }))))));
  }

  function draw() {
    if (!app.model().methods.some(({ name }) => name === "ip")) {
      game.model = null;
      return fill(node, h("p", {}, "This model was trained without the method “ip”, which the game needs."));
    }
    if (game.model !== app.state.model) restart();
  }
  return { node, draw };
}
