// The page: its header, its tabs and its messages. `boot` holds all that differs between copies.
import { button, fill, h, set } from "../../render/web/dom.js";
import { serverBackend, staticBackend } from "./backends.js";
import { comparePanel } from "./compare.js";
import { explainPanel } from "./explain.js";
import { gamePanel } from "./game.js";
import { acceptPictures } from "./intake.js";
import { picked } from "./requests.js";
import { resultsPanel } from "./results.js";
import { changer, openingState, REQUEST_KEYS } from "./store.js";
import { visit } from "./visit.js";
import { awaitingPicture } from "./welcome.js";

export function mountApp(root, boot) {
  const backend = boot.examples_only ? staticBackend(boot) : serverBackend();
  const start = visit(boot, backend.live);
  const state = { ...openingState(boot), ...start.display };
  const [alert, tabs, body] = [h("div.iq-alert", { role: "alert" }), h("div.iq-tabs", { role: "tablist" }), h("div")];
  const busy = (is) => set(body, { "aria-busy": is && "true" });
  const app = {
    state, boot, backend, redraw, complain, openTab, ...changer(state, backend, { busy, complain, redraw }),
    model: (id = state.view.model) => boot.models.find((model) => model.id === id),
    example: () => boot.examples.find(({ id }) => id === state.picture.example),
    // Names what is on show, where the state may say "auto".
    request: () => ({ ...picked(state, REQUEST_KEYS), ...picked(state.view, ["model", "method", "classifier"]) }),
  };
  app.take = acceptPictures(app);
  const panels = [
    ["explain", "Explain", awaitingPicture(app, explainPanel(app))],
    ["compare", "Compare", awaitingPicture(app, comparePanel(app))],
    backend.live && ["game", "You answer", gamePanel(app)],
    boot.results && ["results", "Results", resultsPanel(app)],
  ].filter(Boolean);

  function complain(message) {
    fill(alert, message && h("div", {}, h("span", {}, message), button("Dismiss", () => complain(""), {}, "link")));
    if (message) alert.firstChild.scrollIntoView({ block: "nearest" });
  }

  function redraw() {
    panels.forEach(([name, , panel], index) => {
      const open = name === state.tab;
      set(tabs.children[index], { "aria-selected": String(open), tabindex: open ? 0 : -1 });
      panel.node.hidden = !open;
      if (open) panel.draw();
    });
    // While a reload waits for its picture, the opening example stands in, and must not replace it.
    if (!body.hasAttribute("aria-busy")) start.keep(state);
  }

  function openTab(name) {
    Object.assign(state, { tab: name, playhead: null });
    complain("");
    redraw();
  }

  function arrowKeys(event, index) {
    const move = { ArrowLeft: panels.length - 1, ArrowRight: 1 }[event.key];
    if (!move) return;
    openTab(panels[(index + move) % panels.length][0]);
    tabs.querySelector("[aria-selected=true]").focus();
  }

  if (!panels.some(([name]) => name === state.tab)) state.tab = "explain";
  fill(tabs, panels.map(([name, title], index) =>
    h("button", { role: "tab", onclick: () => openTab(name), onkeydown: (event) => arrowKeys(event, index) }, title)));
  fill(body, panels.map(([, title, { node }]) => set(node, { role: "tabpanel", "aria-label": title })));
  fill(root, h("header.iq-top", {}, h("h1", { title: boot.title }, boot.title), h("p.iq-tagline", {}, boot.tagline), tabs), alert, body);
  if (start.request) app.change(start.request);
  redraw();
  if (start.problem) complain(start.problem);
}
