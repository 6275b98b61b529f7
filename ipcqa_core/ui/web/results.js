// The Results tab: one chart, the paper's claims and the truth measures, with the other tables folded away.
import { button, counted, fill, fold, h } from "../../render/web/dom.js";
import { accuracyChart, stroke } from "./chart.js";
import { downloadButtons } from "./share.js";

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function table({ title, note, header, rows }) {
  return [h("p.iq-note", {}, note), h("div.iq-scroll", { tabindex: 0, role: "group", "aria-label": title }, h("table", {},
    h("thead", {}, h("tr", {}, header.map((cell) => h("th", { scope: "col" }, cell)))),
    h("tbody", {}, rows.map(([first, ...rest]) => h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell)))))))];
}

function claimList({ note, rows }) {
  return [h("p.iq-note", {}, note), h("ul.iq-differences", {}, rows.map(([claim, measured, held]) =>
    h("li", {}, h("div", {}, h("p.iq-trait", {}, claim), h("p.iq-note", {}, measured)),
      h("span.iq-pill", { "data-answer": held }, held === "yes" ? "Held" : "Not here"))))];
}

function chartSection(app, { benchmarks, methods }) {
  const [switches, plot, caption, heading] = [h("div.iq-segments", { role: "group", "aria-label": "Data set" }), h("div.iq-plot"), h("p.iq-note"), h("p.iq-note")];
  const [leading, others] = [h("div.iq-curves"), h("div.iq-curves")];
  const on = new Set(methods.filter((method) => method.leading).map(({ name }) => name));
  let [benchmark, marked, chart] = [benchmarks[0], app.boot.opening.length, null];

  function curveSwitch(method) {
    const { name, title } = method;
    const toggle = () => draw(on.delete(name) || on.add(name));
    return h("label.iq-choice", {}, h("input", { type: "checkbox", checked: on.has(name), "data-key": name, onchange: toggle }),
      h("svg", { viewBox: "0 0 30 8", "aria-hidden": "true" }, stroke(method, { d: "M0 4H30" })), h("span", {}, title), h("b", {}, percent(benchmark.curves[name][marked - 1])));
  }

  function draw() {
    if (!plot.clientWidth) return;
    const measured = methods.filter(({ name }) => benchmark.curves[name]);
    const [[probe, probeAccuracy]] = benchmark.baselines;
    chart = accuracyChart(benchmark, measured.filter(({ name }) => on.has(name)), marked, plot.clientWidth);
    fill(plot, chart.node);
    const open = (entry) => { benchmark = entry; draw(); };
    fill(switches, benchmarks.map((entry) => h("button", { "aria-pressed": String(entry === benchmark), "data-key": entry.title, onclick: () => open(entry) }, entry.title)));
    fill(leading, measured.filter((method) => method.leading).map(curveSwitch));
    fill(others, measured.filter((method) => !method.leading).map(curveSwitch));
    heading.textContent = `Our default and the paper's five, after ${counted(marked, "question")}`;
    caption.textContent = `${benchmark.pictures.toLocaleString("en")} test pictures. The thin grey line explains nothing (${probe}, ` +
      `${percent(probeAccuracy)}). Our default also reads a second encoder, so only the paper's five compare like for like.`;
  }

  function point({ clientX }) {
    const length = chart.lengthAt(clientX - plot.getBoundingClientRect().left);
    if (length === marked) return;
    marked = length;
    draw();
  }

  for (const type of ["pointermove", "pointerdown"]) plot.addEventListener(type, point);
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(plot);
  const figure = (title, names) => downloadButtons(app, title, ["svg", "pdf"], () => ({ action: "figure", methods: names() }));
  return h("section.iq-card.iq-stack", {}, h("div.iq-spread", {}, h("h2", {}, "How many questions does it take?"), switches),
    h("div.iq-chart-row", {}, plot, h("div.iq-stack", {}, heading, leading, fold("More methods", others),
      figure(app.backend.live ? "These curves" : "The first six", () => (app.backend.live ? [...on] : ["leading"])), figure("Every curve", () => []))), caption);
}

export function resultsPanel(app) {
  const node = h("div.iq-results.iq-stack");
  let asked = false;

  async function draw() {
    if (asked) return;
    asked = true;
    try {
      const { claims, truth, tables, ...curves } = await app.backend.call("results", {});
      const card = (title, content) => h("section.iq-card.iq-stack", {}, h("h2", {}, title), content);
      fill(node, chartSection(app, curves), h("div.iq-columns", {}, card(claims.title, claimList(claims)), card(truth.title, table(truth))),
        card("All the tables", h("div", {}, tables.map((entry) => fold(entry.title, table(entry))))));
    } catch (error) {
      asked = false;
      fill(node, h("p", {}, error.message, " ", button("Try again", draw, {}, "link")));
    }
  }
  return { node, draw };
}
