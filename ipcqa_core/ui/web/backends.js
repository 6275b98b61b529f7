// Where the page gets its answers: the server, or a folder of files.
import { h } from "../../render/web/dom.js";

const ANSWER_MS = 60_000;
const SLOWEST_UPLOAD = 50; // bytes a millisecond
// A proxy in front of the server refuses with a page of its own, not with our JSON.
const PROXY_REFUSALS = {
  413: { error: "This is too large for the proxy in front of the server. Try a smaller picture." },
  429: { error: "The proxy in front of the server allows no more requests just now. Please try again in a minute." },
};

export function serverBackend() {
  const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("");
  const [session, running] = [randomName(), new Map()];

  // A request replaces the last one of its `slot`, which never settles. Hanging up lets the server drop that work.
  async function post(slot, route, content, milliseconds) {
    const control = new AbortController();
    running.get(slot)?.abort();
    running.set(slot, control);
    const timer = setTimeout(() => control.abort(), milliseconds);
    // Relative, like Gradio's own scripts, so that it also holds behind a proxy's prefix.
    const reply = await fetch(`gradio_api/${route}`, { method: "POST", ...content, signal: control.signal })
      .then((response) => response.json().catch(() => PROXY_REFUSALS[response.status])).catch(() => null);
    clearTimeout(timer);
    if (running.get(slot) !== control) return new Promise(() => {});
    if (reply?.error) throw Object.assign(new Error(reply.error), { expired: reply.expired });
    const result = reply?.result ?? reply?.[0];
    if (!result) throw new Error(`The server did not answer${control.signal.aborted ? " in time" : ""}. Please try again in a moment.`);
    return result;
  }

  return {
    live: true,
    upload(file) {
      const body = new FormData();
      body.append("files", file, `picture-${randomName()}`); // the name is the visitor's own business
      return post("upload", "upload", { body }, ANSWER_MS + file.size / SLOWEST_UPLOAD);
    },
    call: (action, request, slot = action) => post(slot, `respond?session=${session}`,
      { body: JSON.stringify({ action, ...request }), headers: { "Content-Type": "application/json" } }, ANSWER_MS),
  };
}

// Loads scripts, not JSON, so that the folder also works when opened from a disk.
export function staticBackend(boot) {
  window.ipcqaFiles = {};
  const load = (name) => window.ipcqaFiles[name] ?? new Promise((resolve, reject) => {
    const fail = () => reject(new Error("This could not be loaded. Please try again."));
    setTimeout(fail, ANSWER_MS);
    document.head.append(h("script", { src: `data/${encodeURIComponent(name)}.js`, onload: () => resolve(window.ipcqaFiles[name]), onerror: fail }));
  });

  async function call(action, { picture, model, method, methods, format }) {
    if (action === "results") return load("results");
    if (action === "figure") return load(`${methods.length ? "chart" : "all"}.${format}`);
    const { models } = boot.examples.find(({ id }) => id === picture.example);
    const views = await load(`${picture.example}.${models.includes(model) ? model : models[0]}`);
    const view = views.find((entry) => entry.method === method) ?? views[0];
    return { ...view, photo: view.photo ?? views[0].photo };
  }
  return { live: false, call };
}
