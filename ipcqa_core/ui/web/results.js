// The Results tab: Figure 3 and the measured tables, as `ipcqa report` wrote them.
function resultsPanel(app) {
  const node = h("div.iq-results");
  let asked = false;

  function section({ title, note, header, rows }) {
    return h("section", {}, h("h2", {}, title), h("p.iq-note", {}, note),
      h("div.iq-scroll", { tabindex: 0, role: "group", "aria-label": title }, h("table", {},
        h("thead", {}, h("tr", {}, header.map((cell) => h("th", { scope: "col" }, cell)))),
        h("tbody", {}, rows.map(([first, ...rest]) => h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell))))))));
  }

  function names() {
    const titles = new Map(app.boot.models.flatMap(({ methods }) => methods.map(({ name, title }) => [name, title])));
    return section({ title: "The methods' names", header: ["Here and on the command line", "In the other tabs"], rows: [...titles],
      note: "CUB-200 is the Birds model. “The paper” is Very Short and Accurate Explanations by Design." });
  }

  async function draw() {
    if (asked) return;
    asked = true;
    try {
      const { figure, tables } = await app.backend.call("results", {});
      fill(node, h("h2", {}, "Accuracy against explanation length"),
        h("div.iq-scroll", { tabindex: 0, role: "group", "aria-label": "Figure 3" },
          h("img.iq-figure", { src: figure, alt: "Test accuracy against the number of questions for every method, on CIFAR-10, CIFAR-100 and CUB. The tables below give the numbers." })),
        names(), tables.map(section));
    } catch (error) {
      asked = false;
      app.complain(error.message);
    }
  }
  return { node, draw };
}
