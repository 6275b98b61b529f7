// Choosing another area: a mode that is entered on purpose, and changes nothing until it is confirmed.
import { button, fill, h, set } from "../../render/web/dom.js";
import { cutOut, placed, WHOLE } from "../../render/web/photo.js";
import { UNCORRECTED } from "./store.js";

const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [KEY_STEP, KEY_GROWTH, LEAST_DRAG] = [0.03, 1.15, 6];
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function areaChooser(app, onClose) {
  const { state } = app;
  const box = h("div.iq-box", { tabindex: 0, role: "group", onkeydown: nudge,
    "aria-label": "The area to look at. Arrow keys move it, plus and minus resize it, and Enter confirms." });
  const whole = h("div.iq-whole", { onpointerdown: drag });
  const [automatic, canvas] = [button("Find it for me", () => apply(null)), h("div.iq-frame.iq-canvas", {}, whole)];
  const node = h("div.iq-area", { hidden: true, onkeydown: (event) => event.key === "Escape" && close() }, canvas,
    h("div.iq-actions", {}, h("span.iq-note", {}, "Drag a box around the subject."),
      automatic, button("Cancel", close), button("Look here", () => apply(crop), {}, "primary")));
  let [crop, photo] = [null, null];

  // A crop is a square, and its size is a share of the shorter edge.
  function moveTo(wanted) {
    const size = clamp(wanted.size, app.boot.min_crop, 1);
    const [across, down] = [photo.width, photo.height].map((extent) => (size * Math.min(photo.width, photo.height)) / extent / 2);
    const [x, y] = [clamp(wanted.x, across, 1 - across), clamp(wanted.y, down, 1 - down)];
    crop = Object.fromEntries(Object.entries({ x, y, size }).map(([key, value]) => [key, Number(value.toFixed(3))]));
    set(box, { style: placed([x - across, y - down, x + across, y + down]) });
  }

  function around([left, top, right, bottom]) {
    const side = Math.max(Math.abs(right - left) * photo.width, Math.abs(bottom - top) * photo.height);
    return { x: (left + right) / 2, y: (top + bottom) / 2, size: side / Math.min(photo.width, photo.height) };
  }

  // Dragging draws a new box, and a tap moves the box there.
  function drag(down) {
    if (down.button !== 0) return;
    const [bounds, before] = [whole.getBoundingClientRect(), crop];
    const at = (event) => [clamp((event.clientX - bounds.left) / bounds.width, 0, 1), clamp((event.clientY - bounds.top) / bounds.height, 0, 1)];
    const follow = (event) => {
      const dragged = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > LEAST_DRAG;
      moveTo(dragged ? around([...at(down), ...at(event)]) : { ...before, x: at(down)[0], y: at(down)[1] });
    };
    whole.setPointerCapture(down.pointerId);
    whole.onpointermove = whole.onpointerup = follow;
    whole.onlostpointercapture = () => Object.assign(whole, { onpointermove: null, onpointerup: null });
  }

  function nudge(event) {
    const [[across, down], growth] = [MOVES[event.key] ?? [0, 0], { "+": KEY_GROWTH, "=": KEY_GROWTH, "-": 1 / KEY_GROWTH }[event.key]];
    if (!across && !down && !growth && event.key !== "Enter") return;
    event.preventDefault();
    moveTo({ x: crop.x + KEY_STEP * across, y: crop.y + KEY_STEP * down, size: crop.size * (growth ?? 1) });
    if (event.key === "Enter") apply(crop);
  }

  function apply(chosen) {
    close();
    app.amend(["picture"], () => ({ crop: chosen, ...UNCORRECTED }));
  }

  function close() {
    node.hidden = true;
    onClose();
  }

  function open() {
    ({ photo } = state.view);
    fill(set(whole, { style: { "--ratio": photo.width / photo.height } }), cutOut(photo, WHOLE), box);
    moveTo(state.crop ?? around(state.view.subject));
    [node.hidden, automatic.hidden] = [false, !state.crop];
    box.focus({ preventScroll: true });
  }
  return { node, open, closeIfStale: () => !node.hidden && photo !== state.view.photo && close() };
}
