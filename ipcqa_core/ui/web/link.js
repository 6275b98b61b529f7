// The address of an example's explanation, with all that shapes it. An upload has none.
import { AUTO, showing } from "./store.js";

const ANSWERS = new Map([["yes", true], ["no", false], ["skip", null]]);

export function linkTo({ picture, model, method, classifier, confidence, crop, corrections, keep, length, tab, compare }) {
  const url = new URL(location.href);
  url.search = url.hash = ""; // a private Space's address holds its token
  const word = (answer) => [...ANSWERS].find(([, value]) => value === answer)[0];
  const explanation = picture.example ? [
    ...Object.entries({ example: picture.example, model: model === AUTO ? null : model, method, length, classifier, sure: confidence,
      crop: crop && [crop.x, crop.y, crop.size].join() }),
    ...corrections.map(([question, answer]) => [word(answer), question]),
    ...(keep ?? []).map((question) => ["row", question]),
  ] : [];
  const comparison = tab === "compare" ? [["compare", compare.choice], ["compare-classifier", compare.classifier]] : [];
  for (const [key, value] of [...explanation, ["tab", tab === "explain" ? null : tab], ...comparison]) {
    if (value != null) url.searchParams.append(key, value);
  }
  return url.href;
}

// `display` needs no request. `request` is null unless the address names an example.
export function readLink(boot, live) {
  const query = new URLSearchParams(location.search);
  const display = {
    length: Math.min(Math.max(Math.round(Number(query.get("length"))) || boot.opening.length, 1), 20),
    confidence: boot.opening.view?.stops.find(({ level }) => level === Number(query.get("sure")))?.level ?? null,
    tab: query.get("tab") ?? "explain",
    compare: { choice: query.get("compare"), classifier: query.get("compare-classifier") },
  };
  const example = boot.examples.find(({ id }) => id === query.get("example"));
  if (!example) {
    const lacking = query.has("example") && `This copy has no example “${query.get("example").slice(0, 60)}”${boot.examples.length ? ", so here is another" : ""}.`;
    return { display, request: null, problem: lacking };
  }
  const request = { ...showing(example), method: query.get("method") };
  if (!live) return { display, request };
  const [x, y, size] = query.get("crop")?.split(",").map(Number) ?? [];
  return { display, request: {
    ...request,
    model: boot.models.find(({ id }) => id === query.get("model"))?.id ?? AUTO,
    classifier: query.get("classifier"),
    crop: size ? { x, y, size } : null,
    corrections: [...query].filter(([key]) => ANSWERS.has(key)).map(([key, question]) => [question, ANSWERS.get(key)]),
    keep: query.has("row") ? query.getAll("row") : null,
  } };
}
