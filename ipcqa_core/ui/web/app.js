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
  let pending = Promise.resolve({}); // changes that were asked for, and are not explained yet
  let asking = Promise.resolve(); // one request at a time: a held arrow key must not fill the server's queue

  // The state changes only when the new explanation has arrived, so a bad file loses nothing.
  // `changes` is an object, a promise of one, or a function of the state with the pending changes made.
  async function change(changes) {
    const wanted = (pending = Promise.all([pending.catch(() => ({})), changes]).then(([earlier, later]) =>
      ({ ...earlier, ...(typeof later === "function" ? later({ ...state, ...earlier }) : later) })));
    const inTurn = (all) => (asking = asking.catch(() => null).then(() => pending === wanted && explained(all)));
    complain("");
    body.setAttribute("aria-busy", "true");
    try {
      const next = await newest(wanted.then(inTurn));
      const samePicture = next.model === state.model && JSON.stringify(next.picture) === JSON.stringify(state.picture);
      Object.assign(state, next, { guessAnyway: state.guessAnyway && samePicture });
    } catch (error) {
      complain(error.message);
    }
    pending = Promise.resolve({});
    body.removeAttribute("aria-busy");
    drawAll();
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
    return { ...next, view: await backend.call("explain", next) };
  }

  // An example belongs to its model, so it gives way to one of the new model's. An upload stays.
  function chooseModel(model) {
    const example = boot.examples.find((entry) => entry.model === model);
    change(({ picture }) => ({ model, corrections: [], ...(picture.example && example && { picture: { example: example.id }, crop: null }) }));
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

function serverBackend(server, upload) {
  const unreachable = () => new Error("The server did not answer. Please try again in a moment.");
  return {
    live: true,
    async upload(file) {
      // The name is the visitor's own business, and the server goes by the content.
      const stored = await upload(new File([file], `picture-${crypto.getRandomValues(new Uint32Array(4)).join("")}`)).catch(() => null);
      if (!stored?.path) throw unreachable();
      return stored.path;
    },
    async call(action, request) {
      const reply = await server.respond({ action, ...request }).catch(() => null);
      if (!reply) throw unreachable();
      if (reply.error) throw new Error(reply.error);
      return reply.result;
    },
  };
}

// Loads scripts, not JSON, so that the folder also works when opened from a disk.
function staticBackend() {
  const loaded = (window.ipcqaFiles = {});
  return {
    live: false,
    call: (action, { picture, method }) => new Promise((resolve, reject) => {
      const name = action === "results" ? "results" : picture.example;
      const answer = () => resolve(action === "results" ? loaded[name] : { ...loaded[name].views[method], picture: loaded[name].picture });
      if (loaded[name]) return answer();
      document.head.append(h("script", { src: `data/${name}.js`, onload: answer, onerror: () => reject(new Error("This example could not be loaded.")) }));
    }),
  };
}
