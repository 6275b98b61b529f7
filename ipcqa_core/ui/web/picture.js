// The left column: the picture, the square that the model sees, uploading, and the gallery.
function picturePanel(app) {
  const { state, boot, backend } = app;
  const [frame, credit, gallery] = [h("div.iq-picture"), h("p.iq-note"), h("div.iq-gallery", { role: "group", "aria-label": "Examples" })];
  const chooser = h("input.iq-file", { type: "file", accept: "image/*,.heic,.heif,.avif,.tif,.tiff", "aria-label": "Upload a picture",
    onchange: () => { take(chooser.files[0]); chooser.value = ""; } });
  const zoom = h("select", { "aria-label": "Zoom of the square that the model sees", onchange: () => { const size = Number(zoom.value); move(() => ({ size })); } },
    options([[1, "Zoom 1×"], [0.7, "Zoom 1.4×"], [0.5, "Zoom 2×"], [0.33, "Zoom 3×"]], 1));
  const clamp = (value, margin) => Math.min(Math.max(value, margin), 1 - margin);

  async function take(file) {
    if (!file) return;
    if (file.size === 0) return app.complain("The file is empty.");
    if (file.size > boot.max_bytes) return app.complain(`The file is too large: the limit is ${boot.max_bytes / 2 ** 20} MB.`);
    app.change({ picture: backend.upload(file).then((upload) => ({ upload })), crop: null, corrections: [] });
  }

  function square() {
    const [left, top, right, bottom] = state.view.box;
    return { x: (left + right) / 2, y: (top + bottom) / 2, width: right - left, height: bottom - top };
  }

  // `changes` is a function of the square, as it will be once earlier moves have arrived.
  function move(changes) {
    const { x, y } = square();
    app.amend(["picture"], (next) => {
      const from = { size: 1, ...next.crop, ...(next.crop === state.crop && { x, y }) };
      return { crop: { ...from, ...changes(from) }, corrections: [] };
    });
  }

  function drag(down) {
    const [area, from] = [down.currentTarget, square()];
    const [bounds, seen] = [area.getBoundingClientRect(), area.querySelector(".iq-seen")];
    const grabbed = down.target === seen;
    const place = (event) => ({
      x: clamp(grabbed ? from.x + (event.clientX - down.clientX) / bounds.width : (event.clientX - bounds.left) / bounds.width, from.width / 2),
      y: clamp(grabbed ? from.y + (event.clientY - down.clientY) / bounds.height : (event.clientY - bounds.top) / bounds.height, from.height / 2),
    });
    const show = ({ x, y }) => Object.assign(seen.style, { left: `${100 * (x - from.width / 2)}%`, top: `${100 * (y - from.height / 2)}%` });
    const finish = () => (area.onpointermove = area.onpointerup = area.onpointercancel = null);
    area.setPointerCapture(down.pointerId);
    area.onpointermove = (event) => show(place(event));
    area.onpointercancel = () => (finish(), show(from));
    area.onpointerup = (event) => {
      finish();
      const to = place(event);
      if (Math.hypot(to.x - from.x, to.y - from.y) > 0.005) move(() => to);
    };
  }

  function nudge(event) {
    const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const { width, height } = square();
    move(({ x, y }) => ({ x: clamp(x + step[0], width / 2), y: clamp(y + step[1], height / 2) }));
  }

  if (backend.live) {
    document.addEventListener("paste", (event) => take(event.clipboardData.files[0]));
    document.addEventListener("dragover", (event) => event.preventDefault());
    document.addEventListener("drop", (event) => (event.preventDefault(), take(event.dataTransfer.files[0])));
  }

  function draw() {
    const example = boot.examples.find(({ id }) => id === state.picture?.example);
    const movable = { tabindex: 0, role: "group", "data-key": "square", onkeydown: nudge,
      "aria-label": "The square that the model sees. Move it with the arrow keys." };
    const picture = state.view && pictureFrame(state.view, backend.live ? movable : {});
    if (picture && backend.live) {
      picture.addEventListener("pointerdown", drag);
      // On a phone the page must still scroll over the picture, in the direction that the square cannot move.
      const { width, height } = square();
      picture.style.touchAction = height > 0.99 ? "pan-y" : width > 0.99 ? "pan-x" : "none";
    }
    fill(frame, picture);
    zoom.value = state.crop?.size ?? 1;
    fill(credit, backend.live ? "You can also drop or paste a picture. The model sees the marked square; drag it to choose another part. " : "The model saw the marked square. ",
      example && ["Picture: ", example.source ? h("a", { href: example.source, target: "_blank", rel: "noreferrer" }, example.credit) : example.credit, "."]);
    const ownFirst = [...boot.examples].sort((a, b) => (b.model === state.model) - (a.model === state.model));
    const shown = ownFirst.filter(({ model }) => model === state.model || !app.model().has_examples);
    fill(gallery, shown.map((entry) =>
      h("button.iq-thumbnail", { type: "button", title: `${entry.label}. ${entry.credit}`, "aria-pressed": String(entry === example), "data-key": entry.id,
        onclick: () => app.change({ picture: { example: entry.id }, model: entry.model, crop: null, corrections: [] }) },
      h("img", { src: entry.thumbnail, alt: `Example: ${entry.label}` }))));
  }

  const upload = backend.live && h("div.iq-upload", {},
    h("label.iq-button.iq-primary", {}, "Upload a picture", chooser), zoom);
  return { node: h("div.iq-side", {}, frame, upload, gallery, credit), draw };
}
