// The first tab: the verdict and its steps, with corrections, questions of one's own, and downloads.
function explainPanel(app) {
  const { state, backend } = app;
  const [verdict, steps, guide, settings] = [h("div", { "aria-live": "polite" }), h("div.iq-table"), h("div"), h("div.iq-fields")];
  const control = lengthControl(state, app.redraw);
  const [ownQuestion, whyNot] = [askBox(app), whyNotBox(app)];
  function correct(question, answer) {
    // Flipping one's own answer back to the model's is an undo.
    const undo = answer === undefined || state.view.model_answers[question] === answer;
    app.amend(["picture", "crop", "model", "method"], ({ corrections }) =>
      ({ corrections: [...corrections.filter(([other]) => other !== question), ...(undo ? [] : [[question, answer]])] }));
  }
  const correcting = { onCorrect: correct, onUndo: (question) => correct(question) };

  function chooseMethod(method) {
    const corrects = (wanted) => app.model().methods.find(({ name }) => name === wanted)?.corrects;
    app.change((next) => ({ method, classifier: null, corrections: corrects(method) === corrects(next.method) ? next.corrections : [] }));
  }

  async function download(format) {
    try {
      const length = shownLength(state.view, state);
      const file = await backend.call("export", { ...app.request(), length, format }, `export ${format}`);
      const url = URL.createObjectURL(new Blob([Uint8Array.from(atob(file.base64), (c) => c.charCodeAt(0))], { type: file.type }));
      h("a", { href: url, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(url), 60000);
    } catch (error) {
      app.complain(error.message);
    }
  }

  const link = h("input", { readonly: true, "aria-label": "Link to this example", onfocus: () => link.select() });
  const linkRow = h("label.iq-field", {}, "Link to this example", link);
  const fold = (title, ...content) => h("details.iq-fold", {}, h("summary", {}, title), h("div.iq-fold-body", {}, content));
  const whyNotFold = fold("Why not another class?", whyNot.node);
  whyNotFold.addEventListener("toggle", () => whyNotFold.open && whyNot.open());
  const downloads = h("div.iq-fields", {}, ["png", "pdf", "json", "html"].map((format) => button(`Download ${format.toUpperCase()}`, () => download(format))));
  const explained = h("div.iq-explained", {}, control.node, steps, guide);
  const node = h("div.iq-main", {}, verdict, explained, h("div.iq-folds", {},
    backend.live && [fold("Ask your own question", ownQuestion.node), whyNotFold],
    fold("Share", backend.live && downloads, linkRow),
    fold("Advanced", settings)));

  function unfamiliar(view) {
    const fitting = app.boot.models.find(({ id }) => id === view.fitting_model);
    return unfamiliarCard(h("p.iq-note", {}, "It can name ", app.scopeButton(), ".",
      state.picture.example && !app.model().has_examples && " This example belongs to another model: upload a picture of your own."), h("div.iq-fields", {},
      fitting && button(`Try the ${fitting.title} model`, () => app.change({ model: fitting.id, corrections: [] }), {}, "primary"),
      !state.guessAnyway && button("Show the closest guess", () => ((state.guessAnyway = true), app.redraw()))));
  }

  function drawSettings(view) {
    const { methods } = app.model();
    const { classifiers } = methods.find(({ name }) => name === view.method);
    const select = (title, entries, chosen, onchange) => h("label.iq-field", {}, title,
      h("select", { "data-key": title, disabled: entries.length < 2, onchange: (event) => onchange(event.target.value) }, options(entries, chosen)));
    fill(settings,
      select("Method", methods.map(({ name, title }) => [name, title]), view.method, chooseMethod),
      backend.live && select("Classifier", classifiers, view.classifier, (classifier) => app.change({ classifier })));
  }

  let drawn = null;
  function draw() {
    const { view } = state;
    if (!view) return;
    const length = shownLength(view, state);
    const guessing = view.familiar || state.guessAnyway;
    const correctable = backend.live && !view.caption.score_name;
    control.show(length, view.stages.length, view.sequential);
    fill(verdict, !view.familiar && unfamiliar(view), guessing && verdictCard(view, length, state, app.scopeButton()));
    explained.hidden = !guessing;
    fill(steps, guessing && stepTable(view, length, correctable ? correcting : {}),
      correctable && h("p.iq-note", {}, "Is an answer wrong? Click it to flip it, or “?” if you can't tell. ",
        state.corrections.length > 0 && button("Undo all corrections", () => app.change({ corrections: [] }), { "data-key": "undo all" }, "link")));
    link.value = linkTo(state);
    linkRow.hidden = !state.picture.example;
    downloads.hidden = !guessing;
    whyNotFold.hidden = !correctable || !guessing;
    if (view !== drawn) {
      fill(guide, readingGuide(view));
      drawSettings(view);
      ownQuestion.refresh();
      whyNot.refresh(whyNotFold.open && correctable);
      drawn = view;
    }
    whyNot.draw();
  }
  return { node, draw };
}

function askBox(app) {
  const [answer, newest] = [h("div.iq-reply", { "aria-live": "polite" }), newestOnly()];
  const text = h("input", { type: "text", maxlength: app.boot.max_question, placeholder: "for example: a long neck", required: true });
  let askedOf = null;
  async function submit(event) {
    event.preventDefault();
    fill(answer, "Looking…");
    try {
      const reply = await newest(app.backend.call("ask", { ...app.request(), question: text.value }));
      fill(answer, h("span.iq-trait", {}, asQuestion(reply.question)), answerPill(reply.answer),
        h("span.iq-note", {}, `${reply.percent} sure`));
    } catch (error) {
      fill(answer, error.message);
    }
  }
  return {
    node: h("div", {}, h("form.iq-fields", { onsubmit: submit }, h("label.iq-field", {}, "Does the picture show…", text), h("button.iq-button", {}, "Ask")),
      answer, h("p.iq-note", {}, "Name something to look for. This answer does not enter the verdict.")),
    refresh() {
      const subject = JSON.stringify({ ...app.request(), corrections: null, classifier: null });
      if (subject === askedOf) return;
      askedOf = subject;
      newest(Promise.resolve());
      fill(answer);
    },
  };
}

function whyNotBox(app) {
  const { state } = app;
  const [reply, newest] = [h("div", { "aria-live": "polite" }), newestOnly()];
  const rival = h("select", { onchange: load });
  let contrasts = null; // one for each length, so that the slider needs no request
  let chosenFor = null;

  async function load() {
    chosenFor = JSON.stringify([state.model, state.picture]);
    try {
      contrasts = await newest(app.backend.call("why_not", { ...app.request(), rival: rival.value }));
      draw();
    } catch (error) {
      fill(reply, error.message);
    }
  }

  function refresh(open) {
    const [verdict, runnerUp] = state.view.stages[shownLength(state.view, state) - 1].guesses.map((guess) => guess.class_id);
    const kept = chosenFor === JSON.stringify([state.model, state.picture]) && rival.value !== verdict && rival.value;
    contrasts = null;
    newest(Promise.resolve());
    fill(reply);
    fill(rival, options([...app.model().classes].sort((a, b) => a[1].localeCompare(b[1])), kept || runnerUp));
    if (open) load();
  }

  function draw() {
    if (!contrasts) return;
    const { verdict, rival: name, against, separating } = contrasts[shownLength(state.view, state) - 1];
    if (rival.value === state.view.stages[shownLength(state.view, state) - 1].guesses[0].class_id) return fill(reply, h("p", {}, `${name} is the verdict.`));
    // The unasked question gets no pill, which would pass for this picture's answer.
    const line = (entry) => h("li", {}, h("span.iq-trait", {}, asQuestion(entry.question)), " ", entry !== separating && answerPill(entry.answer),
      h("div.iq-note", {}, `The answer is ${entry.answer ? "Yes" : "No"} for ${entry.percents[0]} of ${verdict} pictures, and for ${entry.percents[1]} of ${name} pictures.`));
    fill(reply,
      h("p", {}, against.length ? `These answers speak against ${name}:` : `None of the answers so far speaks clearly against ${name}.`),
      against.length > 0 && h("ul.iq-differences", {}, against.map(line)),
      separating && [h("p", {}, "The unasked question that would best separate the two:"), h("ul.iq-differences", {}, line(separating))]);
  }
  return { node: h("div", {}, h("label.iq-field", {}, "Why not", rival), reply), refresh, draw, open: () => refresh(true) };
}
