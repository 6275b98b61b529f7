// The slider, Play and "Stop when sure". None of them calls a server.
// `state.length` is the length that was chosen. While Play runs or is stopped, `state.playhead` is the one on show.
import { button, counted, fill, h, icon, options, set, share } from "./dom.js";

const BEAT_MS = 900;
const ICONS = { Play: "M8 5.5v13l10.5-6.5z", Stop: "M7 7h10v10H7z" };

function stopOf(view, { confidence }) {
  return view.sequential ? view.stops.find(({ level }) => level === confidence) : undefined;
}

function chosenLength(view, state) {
  return stopOf(view, state)?.length ?? Math.min(state.length, view.stages.length);
}

export function shownLength(view, state) {
  return Math.min(state.playhead ?? Infinity, chosenLength(view, state));
}

export function shownStage(view, state) {
  return view.stages[shownLength(view, state) - 1];
}

// Why it stopped there. The accuracy at a fixed length says little about such an explanation.
export function stopRemark(view, state) {
  return (shownLength(view, state) === chosenLength(view, state) && stopOf(view, state)?.remark) || "";
}

export function accuracyRemark(view, state) {
  return stopOf(view, state) ? "" : shownStage(view, state).record;
}

export function lengthControl(state, redraw) {
  let [timer, views] = [null, []];
  const most = (lengthOf) => Math.max(...views.map((view) => lengthOf(view, state)));

  function halt() {
    clearInterval(timer);
    timer = null;
  }

  function choose(changes) {
    halt();
    Object.assign(state, changes, { playhead: null });
    redraw();
  }

  function beat() {
    // Null if something else has set the length meanwhile.
    if (state.playhead === null || state.playhead + 1 >= most(chosenLength)) return choose({});
    state.playhead += 1;
    redraw();
  }

  function togglePlay() {
    if (timer) halt();
    else {
      if (most(chosenLength) === 1) Object.assign(state, { length: Number(slider.max), confidence: null });
      state.playhead ??= 1;
      timer = setInterval(beat, BEAT_MS);
    }
    redraw();
  }

  // A page that got shorter would scroll, and take the slider from under the finger.
  function holdHeight() {
    const page = slider.closest(".ipcqa");
    page.style.minHeight = `${page.offsetHeight}px`;
    const release = () => page.style.removeProperty("min-height");
    document.addEventListener("pointerup", release, { once: true });
  }

  const slider = h("input.iq-slider", { type: "range", min: 1, "aria-label": "Explanation length", onpointerdown: holdHeight,
    oninput: () => choose({ length: Number(slider.value), confidence: null }) });
  const [play, count] = [button("", togglePlay, {}, "play"), h("span.iq-count")];
  const chooseLevel = () => choose({ confidence: sure.checked ? Number(level.value) : null });
  const sure = h("input", { type: "checkbox", role: "switch", onchange: chooseLevel });
  const level = h("select", { "aria-label": "Confidence at which to stop", onchange: chooseLevel });
  const stopping = h("div.iq-stopping", {}, h("label.iq-choice", {}, sure, "Stop when sure"), level);

  function show(...shown) {
    views = shown;
    const [length, longest, word] = [most(shownLength), most((view) => view.stages.length), timer ? "Stop" : "Play"];
    set(slider, { max: longest, style: { "--filled": share((length - 1) / Math.max(longest - 1, 1)) } }).value = length;
    const added = shownStage(views[0], state).steps.length - shownLength(views[0], state);
    count.textContent = added ? `${length} + ${added} yours` : counted(length, "question");
    if (play.textContent !== word) fill(play, icon(ICONS[word]), h("span", {}, word));
    if (!level.length) fill(level, options(views[0].stops.map((stop) => [stop.level, stop.percent]), 0.8));
    sure.checked = !!state.confidence;
    level.value = state.confidence ?? level.value;
    level.hidden = !sure.checked;
    stopping.hidden = !views.some((view) => view.sequential);
  }
  return { node: h("div.iq-length", {}, play, slider, count), stopping, show };
}
