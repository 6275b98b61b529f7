// The searchable list of what a model can name. It has a fixed height, and lies in the page, also in a tall frame.
import { fill, fold, h } from "../../render/web/dom.js";

const loose = (text) => text.toLowerCase().replace(/['’]/g, "").replace(/[-\s]+/g, " ").trim();

export function classList() {
  const [list, search] = [h("ul.iq-classes", { tabindex: 0, "aria-label": "Classes" }), h("input", { type: "search", "aria-label": "Search the classes", placeholder: "Search", oninput: filter })];
  const title = h("span");
  let [model, labels] = [null, []];

  function filter() {
    const found = labels.filter((label) => loose(label).includes(loose(search.value)));
    fill(list, (found.length ? found : ["Nothing matches."]).map((label) => h("li", {}, label)));
  }

  function show(wanted) {
    if (wanted === model) return;
    [model, labels] = [wanted, wanted.classes.map(([, label]) => label).sort((a, b) => a.localeCompare(b))];
    title.textContent = `The ${labels.length} that it can name`;
    filter();
  }
  return { node: fold(title, search, list), show };
}
