// "How this works": the method in plain words, the small print, and the settings.
import { field, fill, h } from "../../render/web/dom.js";
import { workings } from "../../render/web/explained.js";
import { classList } from "./classes.js";
import { UNCORRECTED } from "./store.js";

export function howBox(app) {
  const { state } = app;
  const [prose, settings, classes] = [h("div.iq-prose"), h("div.iq-fields"), classList()];

  function chooseMethod(method) {
    const corrects = (wanted) => app.model().methods.find(({ name }) => name === wanted).corrects;
    app.change({ method, classifier: null, ...(corrects(method) === corrects(state.view.method) ? {} : UNCORRECTED) });
  }

  function draw() {
    const [{ view }, { methods }] = [state, app.model()];
    const { classifiers } = methods.find(({ name }) => name === view.method);
    fill(prose, workings(state));
    fill(settings, field("Method", methods.map(({ name, title }) => [name, title]), view.method, chooseMethod),
      app.backend.live && field("Classifier", classifiers, view.classifier, (classifier) => app.change({ classifier })));
    classes.show(app.model());
  }
  return { node: h("div", {}, prose, settings, classes.node), draw };
}
