// The photograph with its pins. Areas are [left, top, right, bottom], as shares of the whole picture.
import { fill, h, keyedList, set, share } from "./dom.js";
import { kindOf, wordOf } from "./answers.js";

export const WHOLE = [0, 0, 1, 1];
const addresses = new WeakMap();
const forgotten = new FinalizationRegistry((address) => URL.revokeObjectURL(address));

// Many elements show the same picture, and a long data address would be parsed for each.
function addressOf(layer) {
  if (!addresses.has(layer)) {
    addresses.set(layer, URL.createObjectURL(blobOf(layer.url.split(",")[1], "image/jpeg")));
    forgotten.register(layer, addresses.get(layer));
  }
  return addresses.get(layer);
}

export function blobOf(base64, type) {
  return new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], { type });
}

// The style that lays `area` over an element that shows `within`.
export function placed(area, within = WHOLE) {
  const [width, height] = [within[2] - within[0], within[3] - within[1]];
  return {
    left: share((area[0] - within[0]) / width),
    top: share((area[1] - within[1]) / height),
    width: share((area[2] - area[0]) / width),
    height: share((area[3] - area[1]) / height),
  };
}

export function cutOut(photo, area) {
  return photo.layers.map((layer) => h("img.iq-layer", { src: addressOf(layer), alt: "", draggable: "false", style: placed(layer.area, area) }));
}

function pin() {
  const [head, ring, thread] = [h("button.iq-pin"), h("span.iq-ring"), h("span.iq-thread")];
  const node = h("div.iq-mark", {}, ring, thread, head);
  function update({ step, number }) {
    const { spot, head: place } = step.pin;
    const [across, down] = [place[0] - spot[0], place[1] - spot[1]];
    const at = ([x, y]) => ({ left: share(x), top: share(y) });
    set(node, { "data-spot": step.question });
    set(head, { "data-answer": kindOf(step.answer), "aria-label": `${number}. ${step.text.question} ${wordOf(step.answer)}`, style: at(place) });
    set(ring, { style: at(spot) });
    set(thread, { hidden: !across && !down, style: { ...at(spot), width: share(Math.hypot(across, down)), rotate: `${Math.atan2(down, across)}rad` } });
    head.textContent = number;
  }
  return { node, update };
}

export function photoFrame() {
  const [picture, marks, inset] = [h("div.iq-layers", { role: "img" }), h("div.iq-marks"), h("div.iq-inset")];
  const [node, pins] = [h("div.iq-frame", {}, h("div.iq-window", {}, picture, marks), inset), keyedList(marks, pin)];
  let drawn = null;

  function drawPicture({ photo, window: shown, subject, outlined, enlarged }) {
    set(picture, { "aria-label": `The picture being explained${enlarged ? ", enlarged on its subject" : ""}` });
    set(node, { style: { background: photo.rim, "--tallness": shown[3] - shown[1] } }); // above 1 tall, the window may outgrow a wide frame
    fill(picture, cutOut(photo, shown), outlined && h("div.iq-subject", { style: placed(subject, shown) }));
    set(inset, { hidden: !enlarged, title: "Its place in the whole photo", style: { "--ratio": photo.width / photo.height } });
    fill(inset, enlarged && [cutOut(photo, WHOLE)[0], h("div.iq-place", { style: placed(shown) })]);
  }

  function show(view, steps = []) {
    if (view !== drawn) drawPicture(view);
    drawn = view;
    pins(steps.map((step, index) => ({ step, number: index + 1 })).filter(({ step }) => step.pin), ({ step }) => step.question);
  }
  return { node, show };
}
