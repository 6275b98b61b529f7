// Builds elements. Text only ever enters the page as text nodes or attribute values, so it stays text.
function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(node.style, value);
    else node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");
}

// Replaces a node's children, and gives the keyboard focus back to the control with the same data-key.
// If that is gone, the focus goes to the one that its data-heir names, or else to the first.
function fill(node, ...children) {
  const { key, heir } = node.contains(document.activeElement) ? document.activeElement.dataset : {};
  node.replaceChildren(...present(children));
  if (!key) return;
  const controls = [...node.querySelectorAll("[data-key]:not(:disabled)")];
  const named = (name) => controls.find((control) => control.dataset.key === name);
  (named(key) ?? named(heir) ?? controls[0])?.focus();
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function asQuestion(trait) {
  return trait.charAt(0).toUpperCase() + trait.slice(1) + (trait.endsWith("?") ? "" : "?");
}

function button(label, onclick, attributes = {}, kind = "plain") {
  return h(`button.iq-button.iq-${kind}`, { type: "button", onclick, ...attributes }, label);
}

function options(entries, chosen) {
  return entries.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

// Only the newest of several overlapping requests may draw. The older ones never settle.
function newestOnly() {
  let newest = 0;
  return (promise) => {
    const mine = ++newest;
    return new Promise((resolve, reject) =>
      promise.then((value) => mine === newest && resolve(value), (error) => mine === newest && reject(error)),
    );
  };
}
