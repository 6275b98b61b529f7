// A page without examples has nothing to explain until the visitor gives it a picture.
import { h } from "../../render/web/dom.js";
import { uploadButton } from "./gallery.js";

export function awaitingPicture(app, panel) {
  if (app.state.view) return panel;
  const prompt = h("div.iq-card.iq-stack.iq-welcome", {}, h("h2.iq-prompt", {}, "Show it a picture"),
    h("p", {}, app.boot.description), uploadButton(app), h("p.iq-note", {}, "Or drop or paste it here."));
  const node = h("div", {}, prompt);

  function draw() {
    if (!app.state.view) return;
    if (prompt.parentNode) prompt.replaceWith(panel.node);
    panel.draw();
  }
  return { node, draw };
}
