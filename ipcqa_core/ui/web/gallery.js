// The upload button and the examples.
import { button, fill, h, icon, set } from "../../render/web/dom.js";
import { cutOut } from "../../render/web/photo.js";
import { picked } from "./requests.js";
import { REQUEST_KEYS, showing } from "./store.js";

const UPLOAD = "M12 15V4m-4.5 4.5L12 4l4.5 4.5M5 15v4h14v-4";

export function uploadButton(app) {
  const chooser = h("input.iq-file", { type: "file", accept: "image/*,.heic,.heif,.avif,.tif,.tiff", "aria-label": "Try your photo: upload a picture" });
  chooser.addEventListener("change", () => {
    if (chooser.files.length) app.take(chooser.files[0]);
    chooser.value = "";
  });
  const words = [icon(UPLOAD), "Try your photo"];
  return app.backend.live
    ? h("label.iq-button.iq-primary.iq-upload", { title: "Or drop or paste it" }, words, chooser)
    : button(words, () => app.complain(app.boot.examples_only), {}, "upload");
}

export function gallery(app) {
  const { state, boot } = app;
  // The upload keeps a place among the examples, so that a look at one of them loses nothing.
  const own = h("button.iq-thumbnail", { hidden: true, "aria-label": "Your photo", title: "Your photo", onclick: () => app.change(app.lastUpload.request) });
  let [ownView, marked] = [null, null];
  const thumbnails = boot.examples.map((example) =>
    h("button.iq-thumbnail", { title: example.label, onclick: () => app.change(showing(example)) },
      h("img", { src: example.thumbnail, alt: `Example: ${example.label}`, draggable: "false" })));
  const strip = h("div.iq-gallery", { role: "group", "aria-label": "Examples" }, own, thumbnails);

  function show(current = app.example(), offered = () => true) {
    if (state.picture.upload) app.lastUpload = { request: picked(state, [...REQUEST_KEYS, "fileName"]), view: state.view };
    if (app.lastUpload && app.lastUpload.view !== ownView) {
      ownView = app.lastUpload.view;
      fill(own, cutOut(ownView.photo, ownView.window));
    }
    set(own, { hidden: !ownView, "aria-pressed": String(!current) });
    boot.examples.forEach((example, index) => {
      set(thumbnails[index], { hidden: !offered(example), "aria-pressed": String(example === current) });
    });
    if (current === marked) return;
    marked = current;
    // Not scrollIntoView, which would move the page too.
    const { offsetLeft: left, offsetWidth: width } = strip.querySelector("[aria-pressed=true]");
    strip.scrollLeft = Math.min(Math.max(strip.scrollLeft, left + 1.5 * width - strip.clientWidth), left - 4);
  }
  return { node: h("div.iq-strip", {}, uploadButton(app), strip), show };
}
