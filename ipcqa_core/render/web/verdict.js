// The verdict, and the candidates as bars. Its height never changes, so the slider below it stays put.
import { fill, h, keyedList, outsideLink, set, share } from "./dom.js";

function candidate() {
  const [name, bar, figure] = [h("span.iq-name"), h("div.iq-share"), h("span.iq-number")];
  function update({ label, confidence, percent }) {
    set(name, { title: label }).textContent = label;
    figure.textContent = percent;
    set(bar, { style: { width: share(confidence) } });
  }
  return { node: h("li", {}, name, h("div.iq-rail", {}, bar), figure), update };
}

export function candidateBars() {
  const node = h("ol.iq-candidates", { "aria-label": "Candidates" });
  const bars = keyedList(node, candidate);
  return { node, show: (guesses) => bars(guesses, (guess) => guess.class_id) };
}

export function verdictCard() {
  const [label, sure, about, bars] = [h("h2.iq-label"), h("span.iq-confidence"), h("p.iq-about"), candidateBars()];

  function show({ lead, guesses }, scope) {
    const [{ species, label: name }] = guesses;
    set(label, { "data-long": lead.text.length > 22, title: lead.text }).textContent = lead.text;
    sure.textContent = `${lead.percent} sure`;
    const facts = species ? [
      lead.is_group && lead.sure,
      !lead.is_group && species.scientific_name && h("i", {}, species.scientific_name),
      !lead.is_group && species.group,
      species.link && outsideLink(species.link, lead.is_group ? `About ${name}` : "About this species"),
    ] : [scope];
    fill(about, facts.filter(Boolean).map((fact) => h("span", {}, fact)));
    bars.show(guesses.slice(0, 3));
  }
  return { node: h("div.iq-verdict", {}, h("div.iq-headline", { "aria-live": "polite" }, label, sure), about, bars.node), show };
}

export function unfamiliarCard(view, ...more) {
  return h("div.iq-unfamiliar", {}, h("h2", {}, view.unfamiliar), more);
}
