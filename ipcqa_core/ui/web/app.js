// The page. All of a visitor's state lives here, in their browser; `backend` is the server or a folder of files.
function mountApp(root, boot, backend) {
  const linked = readLink(boot, backend.live);
  const state = { ...boot.opening, ...linked.display, crop: null, corrections: [], classifier: null, guessAnyway: false, tab: "explain" };
  const newest = newestOnly();
  const modelOf = (id) => boot.models.find((model) => model.id === id);
  const app = {
    state, boot, backend, change, amend, redraw, complain, scopeButton,
    model: () => modelOf(state.model),
    request: (from = state) => Object.fromEntries(["picture", "crop", "model", "method", "classifier", "corrections"].map((key) => [key, from[key]])),
  };
  const alert = h("div.iq-alert", { role: "alert" });
  const [models, tabs] = [h("div.iq-models", { role: "radiogroup", "aria-label": "Model" }), h("div.iq-tabs", { role: "tablist" })];
  const [picture, explain] = [picturePanel(app), explainPanel(app)];
  const panels = [
    ["explain", "Explain", { node: h("div.iq-stage", {}, picture.node, explain.node), draw: explain.draw }],
    ["compare", "Compare", comparePanel(app)],
    backend.live && ["game", "You answer", gamePanel(app)],
    ["results", "Results", resultsPanel(app)],
  ].filter(Boolean);
  const body = h("div.iq-body", { role: "tabpanel" }, panels.map(([, , { node }]) => node));
  const classList = h("dialog.iq-dialog", { "aria-label": "What this model can name", onclick: (event) => event.target === classList && classList.close() });
  let pending = {}; // changes that were asked for, and are not explained yet
  let asking = Promise.resolve();

  // The state changes only when the new explanation has arrived, so a bad file loses nothing.
  // `changes` is an object, or a function of the state with the pending changes made. Its `picture` may be a promise.
  async function change(changes) {
    const wanted = (pending = { ...pending, ...(typeof changes === "function" ? changes({ ...state, ...pending }) : changes) });
    complain("");
    body.setAttribute("aria-busy", "true");
    try {
      const { notice, ...next } = await newest(inTurn(wanted));
      const samePicture = next.model === state.model && JSON.stringify(next.picture) === JSON.stringify(state.picture);
      Object.assign(state, next, { guessAnyway: state.guessAnyway && samePicture });
      if (notice) complain(notice);
    } catch (error) {
      complain(error.message);
    }
    pending = {};
    body.removeAttribute("aria-busy");
    drawAll();
  }

  // The request before gets a moment to finish, so that a held arrow key does not flood the server.
  async function inTurn(wanted) {
    const picture = await (wanted.picture ?? state.picture);
    await Promise.race([asking.catch(() => null), new Promise((resolve) => setTimeout(resolve, 300))]);
    return pending === wanted && (asking = explained({ ...wanted, picture }));
  }

  // For a click on what is shown. It lapses if any of the state's `keys` is about to be replaced.
  function amend(keys, changes) {
    const summary = (from) => JSON.stringify(keys.map((key) => from[key]));
    const shown = summary(state);
    change((next) => (summary(next) === shown ? changes(next) : {}));
  }

  async function explained(changes) {
    const next = app.request({ ...state, ...changes });
    const { methods } = modelOf(next.model);
    if (!methods.some(({ name }) => name === next.method)) Object.assign(next, { method: methods[0].name, classifier: null });
    try {
      return { ...next, view: await backend.call("explain", next) };
    } catch (error) {
      if (!error.expired || next.model === state.model) throw error;
      // The model changes all the same: the game needs no picture.
      const picture = exampleOf(next.model) ?? boot.opening.picture;
      return { ...(await explained({ ...next, picture, crop: null, corrections: [] })), notice: error.message };
    }
  }

  function exampleOf(model) {
    const example = boot.examples.find((entry) => entry.model === model);
    return example && { example: example.id };
  }

  // An example belongs to its model, so it gives way to one of the new model's. An upload stays.
  function chooseModel(model) {
    const example = exampleOf(model);
    change(({ picture }) => ({ model, corrections: [], ...(picture.example && example && { picture: example, crop: null }) }));
  }

  function complain(message) {
    fill(alert, message && [h("span", {}, message), button("Dismiss", () => complain(""), {}, "link")]);
    if (message) alert.scrollIntoView({ block: "nearest" });
  }

  function scopeButton() {
    return button(app.model().scope, showClasses, { "aria-haspopup": "dialog", "data-key": "scope" }, "link");
  }

  function showClasses() {
    const labels = app.model().classes.map(([, label]) => label).sort((a, b) => a.localeCompare(b));
    const loose = (text) => text.toLowerCase().replace(/['’]/g, "").replace(/[-\s]+/g, " ").trim();
    const list = h("ul.iq-classes", { tabindex: 0, "aria-label": "Classes" });
    const filter = (text) => {
      const found = labels.filter((label) => loose(label).includes(loose(text)));
      fill(list, (found.length ? found : ["Nothing matches."]).map((label) => h("li", {}, label)));
    };
    fill(classList, h("div.iq-card", {}, h("div.iq-fields", {},
      h("label.iq-field", {}, `Search ${labels.length} classes`, h("input", { type: "search", oninput: (event) => filter(event.target.value) })),
      button("Close", () => classList.close())), list));
    filter("");
    classList.showModal();
  }

  let addressTimer = null;
  function redraw() {
    for (const [name, , panel] of panels) {
      panel.node.hidden = name !== state.tab;
      if (name === state.tab) panel.draw();
    }
    // Delayed, because browsers limit how often the address may change.
    clearTimeout(addressTimer);
    addressTimer = setTimeout(() => history.replaceState(history.state, "", linkTo(state)), 250);
  }

  function openTab(name) {
    state.tab = name;
    complain("");
    drawAll();
  }

  function arrowKeys(event, index) {
    const move = { ArrowLeft: panels.length - 1, ArrowRight: 1 }[event.key];
    if (!move) return;
    openTab(panels[(index + move) % panels.length][0]);
    tabs.querySelector("[aria-selected=true]").focus();
  }

  function drawAll() {
    fill(models, boot.models.map(({ id, title }) => h("label", {},
      h("input", { type: "radio", name: "iq-model", checked: id === state.model, "data-key": id, onchange: () => chooseModel(id) }), h("span", {}, title))));
    fill(tabs, panels.map(([name, title], index) => h("button", { type: "button", role: "tab", "aria-selected": String(name === state.tab),
      "data-key": name, onclick: () => openTab(name), onkeydown: (event) => arrowKeys(event, index) }, title)));
    body.setAttribute("aria-label", panels.find(([name]) => name === state.tab)[1]);
    models.hidden = state.tab === "results";
    picture.draw();
    redraw();
  }

  fill(root, h("div.iq-top", {}, h("div", {}, h("h1", {}, "ipcqa"), h("p.iq-tagline", {}, "An image classifier that explains itself by playing Twenty Questions")), tabs),
    models, alert, body, classList);
  drawAll();
  if (linked.request) change(linked.request);
}
