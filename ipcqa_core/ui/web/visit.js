// Where a visit begins, from a link or from before a reload, and keeping both up to date.
import { linkTo, readLink } from "./link.js";
import { recall, remember } from "./memory.js";
import { picked } from "./requests.js";
import { REQUEST_KEYS } from "./store.js";

const DISPLAY_KEYS = ["length", "confidence", "tab", "compare"];

export function visit(boot, live) {
  const [arrival, before] = [location.search, recall("visit")];
  // A frame is reloaded from the address that its host gave it, not from the one that it had last.
  const reloaded = before?.address === arrival || (window !== window.top && before?.arrival === arrival);
  let timer = null;

  function keep(state) {
    const request = state.view && picked(state, [...REQUEST_KEYS, "fileName", "guessAnyway"]);
    const save = () => remember("visit", { arrival, address: location.search, display: picked(state, DISPLAY_KEYS), request });
    save();
    clearTimeout(timer);
    // Delayed, because browsers limit how often the address may change.
    timer = setTimeout(() => save(history.replaceState(history.state, "", linkTo(state))), 250);
  }
  return { ...(reloaded ? before : readLink(boot, live)), keep };
}
