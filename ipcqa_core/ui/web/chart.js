// Accuracy against the number of questions, as a drawing that is as wide as its place.
import { h } from "../../render/web/dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [40, 12, 12, 42];

export function stroke({ colour, dashes }, attributes) {
  const pattern = dashes.map((length) => 2.5 * length).join(" ");
  return h("path", { fill: "none", stroke: colour, "stroke-width": dashes.length ? 2.2 : 3.2, "stroke-dasharray": pattern || null, "stroke-linejoin": "round", ...attributes });
}

// Returns the drawing, and the length that lies at a distance from its left edge.
export function accuracyChart({ title, curves, baselines }, methods, marked, width) {
  const [height, longest] = [Math.min(0.82 * width, 420), Math.max(...Object.values(curves).map((curve) => curve.length))];
  const x = (length) => LEFT + ((length - 1) / (longest - 1)) * (width - LEFT - RIGHT);
  const y = (accuracy) => TOP + (1 - accuracy) * (height - TOP - BOTTOM);
  const across = (accuracy, kind) => h(`line.iq-${kind}`, { x1: LEFT, x2: width - RIGHT, y1: y(accuracy), y2: y(accuracy) });
  const words = (text, left, top, anchor) => h("text", { x: left, y: top, "text-anchor": anchor }, text);
  const [[, probeAccuracy]] = baselines;
  const node = h("svg.iq-chart", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Test accuracy on ${title} against the number of questions. The tables below give the numbers.` },
    [0, 0.2, 0.4, 0.6, 0.8, 1].map((level) => [across(level, "grid"), words(`${Math.round(100 * level)}%`, LEFT - 7, y(level) + 4, "end")]),
    [1, 3, 5, 10, 15, 20].map((length) => words(length, x(length), y(0) + 18, "middle")),
    words("Questions", (LEFT + width) / 2, height - 4, "middle"),
    across(probeAccuracy, "baseline"),
    h("line.iq-marker", { x1: x(marked), x2: x(marked), y1: y(0), y2: y(1) }),
    methods.toReversed().map((method) => [
      stroke(method, { d: `M${curves[method.name].map((accuracy, index) => `${x(index + 1)} ${y(accuracy)}`).join("L")}`, "data-method": method.name }),
      h("circle", { cx: x(marked), cy: y(curves[method.name][marked - 1]), r: 4.5, fill: method.colour }),
    ]));
  const lengthAt = (left) => Math.min(Math.max(Math.round(1 + ((left - LEFT) / (x(2) - x(1)))), 1), longest);
  return { node, lengthAt };
}
