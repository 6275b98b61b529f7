// The address of an example's explanation, with all that shapes it. An upload has none.
const LINK_ANSWERS = new Map([["yes", true], ["no", false], ["skip", null]]);

function linkTo({ picture, model, method, classifier, confidence, crop, corrections, view, length }) {
  const url = new URL(location.href);
  url.search = url.hash = ""; // a private Space's address holds its token
  if (!picture.example) return url.href;
  const word = (answer) => [...LINK_ANSWERS].find(([, value]) => value === answer)[0];
  const settings = { example: picture.example, model, method, length: shownLength(view, { length, confidence }),
    classifier, sure: confidence, crop: crop && [crop.x, crop.y, crop.size].join() };
  for (const [key, value] of [...Object.entries(settings), ...corrections.map(([question, answer]) => [word(answer), question])]) {
    if (value != null) url.searchParams.append(key, value);
  }
  return url.href;
}

// `display` needs no request. `request` is null unless the address names an example.
function readLink(boot, live) {
  const query = new URLSearchParams(location.search);
  const display = {
    length: Math.min(Math.max(Math.round(Number(query.get("length"))) || boot.opening.length, 1), 20),
    confidence: boot.opening.view.stops.find(([level]) => level === Number(query.get("sure")))?.[0] ?? null,
  };
  const example = boot.examples.find(({ id }) => id === query.get("example"));
  if (!example) return { display, request: null };
  const request = { picture: { example: example.id }, model: example.model, method: query.get("method") };
  if (!live) return { display, request };
  const [x, y, size] = query.get("crop")?.split(",").map(Number) ?? [];
  return { display, request: {
    ...request,
    model: boot.models.find(({ id }) => id === query.get("model"))?.id ?? example.model,
    classifier: query.get("classifier"),
    crop: size ? { x, y, size } : null,
    corrections: [...query].filter(([key]) => LINK_ANSWERS.has(key)).map(([key, question]) => [question, LINK_ANSWERS.get(key)]),
  } };
}
