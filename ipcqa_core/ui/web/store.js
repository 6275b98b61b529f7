// All of a visitor's state, which lives in their browser, and the one way to change what is explained.
import { newestOnly, picked, same } from "./requests.js";

export const AUTO = "auto";
export const UNCORRECTED = { corrections: [], keep: null };
// What an explanation depends on. The rest of the state only decides how it is shown.
export const REQUEST_KEYS = ["picture", "crop", "model", "method", "classifier", "corrections", "keep"];

export function openingState(boot) {
  return {
    ...boot.opening, ...UNCORRECTED, crop: null, model: AUTO, method: null, classifier: null, fileName: "",
    confidence: null, playhead: null, guessAnyway: false, tab: "explain", compare: { choice: null, classifier: null },
  };
}

export function showing(example) {
  return { picture: { example: example.id }, model: AUTO, crop: null, ...UNCORRECTED };
}

// `page` is told through busy(), complain() and redraw().
export function changer(state, backend, page) {
  const newest = newestOnly();
  let pending = {}; // changes that were asked for, and are not explained yet
  let asking = Promise.resolve();

  // The state changes only when the new explanation has arrived, so a bad file loses nothing.
  // `changes` is an object, or a function of the state with the pending changes made. Its `picture` may be a promise.
  async function change(changes) {
    pending = { ...pending, ...(typeof changes === "function" ? changes({ ...state, ...pending }) : changes) };
    page.complain("");
    page.busy(true);
    try {
      const next = await newest(inTurn(pending));
      const sameSubject = next.view.model === state.view?.model && same(next.picture, state.picture);
      Object.assign(state, { guessAnyway: state.guessAnyway && sameSubject, playhead: null }, next);
    } catch (error) {
      page.complain(error.message);
    }
    pending = {};
    page.busy(false);
    page.redraw();
  }

  // The request before gets a moment to finish, so that a held key does not flood the server.
  async function inTurn(wanted) {
    const picture = await (wanted.picture ?? state.picture);
    await Promise.race([asking.catch(() => null), new Promise((resolve) => setTimeout(resolve, 300))]);
    if (pending !== wanted) return null;
    asking = explain({ ...wanted, picture });
    return asking;
  }

  async function explain(changes) {
    const request = picked({ ...state, ...changes }, REQUEST_KEYS);
    const shown = same(request.picture, state.picture) ? state.view : null;
    const view = await backend.call("explain", { ...request, window: shown?.window });
    return { ...changes, ...request, view: { ...view, photo: view.photo ?? shown.photo } };
  }

  // For a click on what is shown. It lapses if any of the state's `keys` is about to be replaced.
  function amend(keys, changes) {
    const shown = picked(state, keys);
    change((next) => (same(picked(next, keys), shown) ? changes(next) : {}));
  }
  return { change, amend };
}
