// Downloads and links.
import { button, h } from "../../render/web/dom.js";
import { isGuessing } from "../../render/web/explained.js";
import { shownLength } from "../../render/web/length.js";
import { blobOf } from "../../render/web/photo.js";
import { linkTo } from "./link.js";

// `request` gives the action and the fields that describe the file, at the moment of the click.
export function downloadButtons(app, title, formats, request) {
  async function download(format, { currentTarget: control }) {
    const { action = "export", ...fields } = request();
    control.setAttribute("aria-busy", "true");
    try {
      const file = await app.backend.call(action, { ...fields, format }, `${title} ${format}`);
      const url = URL.createObjectURL(blobOf(file.base64, file.type));
      h("a", { href: url, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(url), 60_000);
      app.complain("");
    } catch (error) {
      app.complain(error.message);
    }
    control.removeAttribute("aria-busy");
  }
  return h("div.iq-actions.iq-downloads", {}, h("span", {}, title), formats.map((format) =>
    button(format.toUpperCase(), (event) => download(format, event), { "aria-label": `${title} ${format.toUpperCase()}` })));
}

// The length on show, in the words of a request.
export function asShown(state, views) {
  const length = Math.max(...views.map((view) => shownLength(view, state)));
  return { length, confidence: state.playhead ? null : state.confidence, name: state.fileName };
}

export function linkField(title) {
  const text = h("input", { type: "text", readonly: true, onfocus: () => text.select() });
  // Not the clipboard API, which a frame or a plain-HTTP host is denied.
  const copy = button("Copy", () => {
    text.select();
    if (document.execCommand("copy")) copy.textContent = "Copied";
  });
  const node = h("div.iq-fields", {}, h("label.iq-field", {}, h("span", {}, title), text), copy);
  function show(state) {
    if (text.value !== linkTo(state)) [text.value, copy.textContent] = [linkTo(state), "Copy"];
    node.hidden = !state.picture.example;
  }
  return { node, show };
}

export function shareBox(app) {
  const { state } = app;
  const downloads = downloadButtons(app, "Download", ["png", "svg", "pdf", "html", "json"], () => ({ ...app.request(), ...asShown(state, [state.view]) }));
  const [link, privacy] = [linkField("Link to this example"), h("p.iq-note", {}, "Your own photo has no link, because the server does not keep it.")];
  function draw() {
    link.show(state);
    downloads.hidden = !app.backend.live || !isGuessing(state);
    privacy.hidden = !link.node.hidden;
  }
  return { node: h("div", {}, downloads, link.node, privacy), draw };
}
