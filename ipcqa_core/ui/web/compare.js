// One picture, explained by several methods side by side under one slider.
function comparePanel(app) {
  const { state } = app;
  const [choices, picture, columns] = [h("fieldset.iq-choices"), h("div.iq-small-picture"), h("div.iq-columns")];
  const [control, newest] = [lengthControl(state, app.redraw), newestOnly()];
  const uncorrected = h("p.iq-note", {}, "Each method gives its own answers here, without your corrections.");
  let wanted = null;
  let loadedFor = null;
  let views = [];

  function chosen() {
    const names = app.model().methods.map(({ name }) => name);
    const usual = [names[0], names.includes("vip-conceptqa") ? "vip-conceptqa" : names[1]];
    return names.filter((name) => (wanted ?? usual).includes(name));
  }

  async function load() {
    const requests = chosen().map((method) => ({ ...app.request(), method, classifier: null, corrections: [] }));
    if (loadedFor === JSON.stringify(requests)) return;
    loadedFor = JSON.stringify(requests);
    columns.setAttribute("aria-busy", "true");
    try {
      views = await newest(Promise.all(requests.map((request) => app.backend.call("explain", request, `compare ${request.method}`))));
    } catch (error) {
      [views, loadedFor] = [[], null];
      app.complain(error.message);
    }
    columns.removeAttribute("aria-busy");
    show();
  }

  function toggle(name, on) {
    wanted = on ? [...chosen(), name] : chosen().filter((other) => other !== name);
    draw();
  }

  function column(view) {
    const length = shownLength(view, state);
    const [[verdict], record] = [view.stages[length - 1].guesses, testRecord(view, length, state)];
    return h("section.iq-column", { "aria-label": view.caption.method_title },
      h("h2", {}, view.caption.method_title), h("p.iq-note", {}, view.caption.method_summary),
      h("p.iq-column-verdict", {}, h("b", {}, verdict.label), ` ${verdict.percent} sure`, view.sequential && ` after ${counted(length, "question")}`),
      record && h("p.iq-note", {}, "Right on ", record, " at this length."),
      h("div.iq-table", {}, stepTable(view, length)));
  }

  function draw() {
    if (!state.view) return;
    load();
    show();
  }

  function show() {
    const guessing = state.view.familiar || state.guessAnyway;
    const longest = Math.max(state.view.stages.length, ...views.map((view) => view.stages.length));
    control.show(views.length ? Math.max(...views.map((view) => shownLength(view, state))) : state.length, longest);
    uncorrected.hidden = !state.corrections.length;
    fill(picture, pictureFrame(state.view));
    fill(choices, h("legend", {}, "Methods"), app.model().methods.map(({ name, title }) => h("label.iq-choice", {},
      h("input", { type: "checkbox", checked: chosen().includes(name), "data-key": name, onchange: (event) => toggle(name, event.target.checked) }), title)));
    fill(columns, guessing ? views.map(column) : unfamiliarCard(button("Show the closest guess", () => ((state.guessAnyway = true), draw()))));
  }
  return { node: h("div.iq-main", {}, h("div.iq-compare-top", {}, picture, choices), control.node, uncorrected, columns), draw };
}
