// Builds elements. Text only ever enters the page as text nodes or attribute values, so it stays text.
const SVG_TAGS = new Set(["svg", "g", "line", "path", "circle", "text"]);

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = SVG_TAGS.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  node.classList.add(...classes);
  if (name === "button") node.type = "button";
  set(node, attributes).append(...present(children));
  return node;
}

export function set(node, attributes) {
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) node.removeAttribute(key);
    else if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key === "style") for (const [property, text] of Object.entries(value)) node.style.setProperty(property, text);
    else node.setAttribute(key, value === true ? "" : value);
  }
  return node;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");
}

// Replaces a node's children, and gives the keyboard focus back to the control with the same data-key.
// If that is gone, the focus goes to the one that its data-heir names, or else to the first.
export function fill(node, ...children) {
  const { key, heir } = node.contains(document.activeElement) ? document.activeElement.dataset : {};
  node.replaceChildren(...present(children));
  if (!key) return;
  const controls = [...node.querySelectorAll("[data-key]:not(:disabled)")];
  const named = (name) => controls.find((control) => control.dataset.key === name);
  (named(key) ?? named(heir) ?? controls[0])?.focus({ preventScroll: true });
}

// A list whose elements outlive a redraw, so that they can move smoothly. `create` gives { node, update }.
export function keyedList(parent, create) {
  let entries = new Map();
  return (items, keyOf) => {
    const next = new Map(items.map((item) => [keyOf(item), entries.get(keyOf(item)) ?? create()]));
    for (const [key, { node }] of entries) if (!next.has(key)) node.remove();
    entries = next;
    [...next.values()].forEach(({ node, update }, index) => {
      update(items[index], index);
      if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
    });
  };
}

export function share(value) {
  return `${100 * value}%`;
}

export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function asQuestion(trait) {
  return trait.charAt(0).toUpperCase() + trait.slice(1) + (trait.endsWith("?") ? "" : "?");
}

export function button(label, onclick, attributes = {}, kind = "plain") {
  return h(`button.iq-button.iq-${kind}`, { onclick, ...attributes }, label);
}

export function outsideLink(address, words) {
  return h("a", { href: address, target: "_blank", rel: "noreferrer" }, words);
}

export function options(entries, chosen) {
  return entries.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

export function field(title, entries, chosen, choose) {
  const attributes = { "data-key": title, disabled: entries.length < 2, onchange: (event) => choose(event.target.value) };
  return h("label.iq-field", {}, h("span", {}, title), h("select", attributes, options(entries, chosen)));
}

export function fold(title, ...content) {
  return h("details.iq-fold", {}, h("summary", {}, title), h("div.iq-stack", {}, content));
}

export function icon(outline) {
  return h("svg.iq-icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: outline }));
}
