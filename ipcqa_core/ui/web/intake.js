// A visitor's own picture, whether chosen, dropped or pasted.
import { UNCORRECTED } from "./store.js";

const ONLY_FILES = "That was a link, not a picture. Save the picture first, then drop the file here.";

// Returns the function that takes a file.
export function acceptPictures(app) {
  const { boot, backend, state } = app;
  const isTextBox = (target) => target.matches?.("input:is([type=text], [type=search]), textarea");

  function take(file) {
    if (!backend.live) return app.complain(boot.examples_only);
    if (file.size === 0) return app.complain("The file is empty.");
    if (file.size > boot.max_bytes) return app.complain(`The file is too large: the limit is ${boot.max_bytes / 2 ** 20} MB.`);
    if (state.tab !== "compare") app.openTab("explain");
    app.change({ picture: backend.upload(file).then((upload) => ({ upload })), fileName: file.name, crop: null, ...UNCORRECTED });
  }

  function receive(event, { files, types }) {
    // A spreadsheet or a word processor copies its text as a picture too.
    if (isTextBox(event.target) && (event.type === "paste" || !files.length)) return;
    event.preventDefault();
    if (files.length) take(files[0]);
    else if (event.type === "drop" && types.length) app.complain(backend.live ? ONLY_FILES : boot.examples_only);
  }

  document.addEventListener("paste", (event) => receive(event, event.clipboardData));
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => receive(event, event.dataTransfer));
  return take;
}
