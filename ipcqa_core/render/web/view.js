// Draws one explanation at one length. The page, the static Space and the HTML export all use this.
const BAND = 0.3; // the paper: coefficients inside ±0.3 are too small to read as Yes or No
const ANSWERS = { true: ["yes", "✓", "Yes"], false: ["no", "✕", "No"], null: ["skipped", "?", "Can't tell"] };

function answerPill(answer, tag = "span", attributes = {}) {
  const [kind, icon, word] = ANSWERS[answer];
  return h(`${tag}.iq-pill.iq-${kind}`, attributes, h("span", { "aria-hidden": "true" }, icon), word);
}

function shownLength(view, { length, confidence }) {
  if (!confidence || !view.sequential) return Math.min(length, view.stages.length);
  return view.stops.find(([level]) => level === confidence)[2];
}

// One axis for all rows. It moves in coarse steps, so that bars do not jump while the slider is dragged.
function axisLimit(values, least) {
  return Math.max(least, Math.ceil(Math.max(...values.map(Math.abs)) / least) * least);
}

function signedBar(value, text, limit, kind, band = 0) {
  const width = (50 * Math.abs(value)) / limit;
  const margin = `${50 - (50 * band) / limit}%`;
  return h("div.iq-meter", {},
    h("div.iq-track", { "aria-hidden": "true" },
      band > 0 && h("div.iq-band", { style: { left: margin, right: margin } }),
      h(`div.iq-bar.iq-${kind}`, { style: { left: `${value < 0 ? 50 - width : 50}%`, width: `${width}%` } })),
    h("span.iq-number", {}, text));
}

function answerCell(step, scoreLimit, onCorrect) {
  if (step.score != null) return signedBar(step.score, step.text.answer, scoreLimit, "score");
  if (!onCorrect) return answerPill(step.answer);
  const name = step.text.question;
  const flip = answerPill(step.answer, "button", {
    type: "button", title: "Wrong? Click to flip this answer", "data-key": `flip ${step.question}`,
    "aria-label": `${name} ${ANSWERS[step.answer][2]}. Change to ${step.answer ? "No" : "Yes"}`,
    onclick: () => onCorrect(step.question, !step.answer),
  });
  const skip = step.answer !== null && button("?", () => onCorrect(step.question, null), {
    title: "Can't tell", "aria-label": `Can't tell: ${name}`, "data-key": `skip ${step.question}`, "data-heir": `flip ${step.question}`,
  }, "skip");
  return h("div.iq-answer-controls", {}, flip, skip);
}

function stepTable(view, length, { onCorrect, onUndo } = {}) {
  const steps = view.stages[length - 1].steps;
  const limit = axisLimit(steps.map((step) => step.coefficient), 0.5);
  const scoreLimit = axisLimit(steps.map((step) => step.score ?? 0), 0.5);
  const cell = (name, ...children) => h(`div.iq-cell.iq-${name}`, { role: "cell" }, ...children);
  const head = (name, ...children) => h(`div.iq-cell.iq-${name}`, { role: "columnheader" }, ...children);
  const tick = (value) => h("span", { style: { left: `${50 + (50 * value) / limit}%` } }, value ? (value < 0 ? "−" : "+") + Math.abs(value).toFixed(1) : "0");
  const rows = steps.map((step, index) =>
    h("div.iq-row.iq-step", { role: "row", "data-corrected": !!step.corrected },
      cell("question", h("span.iq-index", {}, index + 1), h("span", {},
        h("span.iq-trait", {}, step.text.question),
        step.weight != null && h("span.iq-weight", { title: "How much this answer favours the verdict" }, step.text.weight),
        step.corrected && h("span.iq-corrected", {}, onUndo ? "your answer" : "answered by a person", onUndo && button("Undo", () => onUndo(step.question),
          { "aria-label": `Undo your answer to: ${step.text.question}`, "data-key": `undo ${step.question}`, "data-heir": `flip ${step.question}` }, "link")))),
      cell("answer", answerCell(step, scoreLimit, onCorrect)),
      cell("code", signedBar(step.coefficient, step.text.coefficient, limit, step.coefficient < 0 ? "negative" : "positive", BAND)),
      cell("guess", h("span", {}, step.label), " ", h("span.iq-number", {}, step.text.confidence))));
  return h("div.iq-steps", { role: "table", "aria-label": "Questions and answers", "data-scores": !!view.caption.score_name },
    h("div.iq-row.iq-head", { role: "row" },
      head("question", "Question"),
      head("answer", view.caption.score_name || "Answer"),
      head("code", "SparseCode", h("div.iq-axis", { "aria-hidden": "true" }, (limit > 0.5 ? [-limit, 0, limit] : [-BAND, 0, BAND]).map(tick))),
      head("guess", "Best guess so far")),
    rows);
}

// The accuracy at a fixed length says little about an explanation that chose to stop there.
function testRecord(view, length, { confidence }) {
  return !(confidence && view.sequential) && view.stages[length - 1].record;
}

function verdictCard(view, length, state, scope = view.caption.scope) {
  const [verdict, ...others] = view.stages[length - 1].guesses;
  const record = testRecord(view, length, state);
  const runnersUp = others.filter((guess, place) => place === 0 || guess.confidence >= 0.005);
  return h("div.iq-verdict", {},
    h("div.iq-verdict-line", {},
      h("h2.iq-label", {}, verdict.label),
      h("span.iq-confidence", {}, `${verdict.percent} sure`, view.sequential && ` after ${counted(length, "question")}`)),
    h("p.iq-runners-up", {}, runnersUp.length > 1 ? "Runners-up: " : "Runner-up: ", runnersUp.map((guess) => `${guess.label} ${guess.percent}`).join(" · ")),
    h("p.iq-note", {}, "It can name ", scope, record && [", and at this length is right on ", record], ". ",
      view.caption.notice));
}

function unfamiliarCard(...actions) {
  return h("div.iq-verdict.iq-unfamiliar", {},
    h("h2.iq-label", {}, "This doesn't look like anything this model knows"), actions);
}

function pictureFrame({ picture: { url, width, height }, box: [left, top, right, bottom] }, attributes = {}) {
  const seen = h("div.iq-seen", {
    style: { left: `${100 * left}%`, top: `${100 * top}%`, width: `${100 * (right - left)}%`, height: `${100 * (bottom - top)}%` },
    ...attributes,
  });
  return h("div.iq-frame", { style: { aspectRatio: `${width} / ${height}`, width: `min(100%, calc(var(--iq-picture) * ${width / height}))` } },
    h("img", { src: url, alt: "The picture being explained", draggable: "false" }), seen);
}

function readingGuide(view) {
  return h("p.iq-guide", {}, h("b", {}, "How to read this. "),
    view.sequential && "Each row is a question about the picture, and the verdict is computed from these rows alone. ",
    view.caption.method_summary,
    view.stages[0].steps[0].weight != null && " “Counts ×3” means that the row makes the verdict three times as likely, against the other classes.",
    " The SparseCode bar is the question's weight when the picture's CLIP embedding is rebuilt from the questions shown;" +
    " inside the shaded ±0.3 band it is too small to read as an answer.");
}

// The slider, Play and "stop when sure". `state` holds length and confidence; `redraw` never calls a server.
function lengthControl(state, redraw) {
  let timer = null;
  let longest = 20;
  const stop = () => {
    clearInterval(timer);
    timer = null;
    play.textContent = "▶ Play";
  };
  const set = (changes) => {
    Object.assign(state, changes);
    redraw();
  };
  const slider = h("input", { type: "range", min: 1, max: longest, value: state.length, "aria-label": "Explanation length",
    oninput: () => (stop(), set({ length: Number(slider.value), confidence: null })) });
  const count = h("span.iq-count");
  const play = button("▶ Play", () => {
    if (timer) return stop();
    const end = Number(slider.value) > 1 ? Number(slider.value) : longest;
    const { confidence } = state;
    play.textContent = "■ Stop";
    set({ length: 1, confidence: null });
    timer = setInterval(() => {
      const last = state.length + 1 >= end;
      if (last) stop();
      set({ length: Math.min(state.length + 1, end), confidence: last ? confidence : null });
    }, 900);
  });
  const choose = () => (stop(), set({ confidence: sure.checked ? Number(level.value) : null }));
  const sure = h("input", { type: "checkbox", role: "switch", onchange: choose });
  const level = h("select", { "aria-label": "Confidence at which to stop", onchange: choose },
    options(state.view.stops, 0.8));
  const stopping = h("div.iq-stopping", {}, h("label", {}, sure, "Stop when sure"), level);
  return {
    node: h("div.iq-length", {}, play, slider, count, stopping),
    show(length, most, sequential = true) {
      slider.max = longest = most;
      slider.value = length;
      count.textContent = counted(length, "question");
      sure.checked = !!state.confidence;
      level.value = state.confidence ?? level.value;
      level.hidden = !sure.checked;
      stopping.hidden = !sequential;
    },
  };
}

// One explanation with its slider, for an exported file or a notebook.
function mountExplanation(root, view) {
  const state = { view, length: view.length, confidence: null, guessAnyway: view.familiar };
  const [verdict, steps] = [h("div", { "aria-live": "polite" }), h("div.iq-table")];
  const control = lengthControl(state, draw);
  function draw() {
    const length = shownLength(view, state);
    const reveal = button("Show the closest guess", () => ((state.guessAnyway = true), draw()));
    control.show(length, view.stages.length, view.sequential);
    control.node.hidden = !state.guessAnyway;
    fill(verdict, !view.familiar && unfamiliarCard(!state.guessAnyway && reveal), state.guessAnyway && verdictCard(view, length, state));
    fill(steps, state.guessAnyway && stepTable(view, length));
  }
  fill(root, h("main.iq-stage", {},
    h("div.iq-side", {}, pictureFrame(view), h("p.iq-note", {}, "The model saw the marked area. ", view.caption.credit),
      h("p.iq-note", {}, `Explained by ipcqa. Model: ${view.caption.model_title}. Method: ${view.caption.method_title}.`)),
    h("div.iq-main", {}, verdict, control.node, steps, readingGuide(view))));
  draw();
}
