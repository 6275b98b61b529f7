// What Compare shows, worked out from the state: which methods, with which model, on which picture.
import { showing } from "./store.js";

const has = (model, names) => names.every((name) => model.methods.some((method) => method.name === name));

export function comparisonOf(app) {
  const { state, boot } = app;
  const own = app.model();
  const widest = own.stand_in ? app.model(own.stand_in) : own;
  const presets = boot.presets.filter(({ methods }) => has(widest, methods));
  // A choice is a preset's id, or a list of methods.
  const listed = widest.methods.map(({ name }) => name).filter((name) => state.compare.choice?.split(",").includes(name));
  const preset = listed.length ? null : (presets.find(({ id }) => id === state.compare.choice) ?? presets[0]);
  const methods = preset?.methods ?? (listed.length ? listed : own.methods.slice(0, 2).map(({ name }) => name));
  const model = has(own, methods) ? own : widest;

  const suits = ({ models }) => models.some((id) => has(app.model(id), methods));
  const current = app.example();
  const unknown = model !== own && current && !current.models.includes(model.id);
  const example = (unknown && boot.examples.find(({ models }) => models.includes(model.id))) || current;
  const subject = example === current ? { picture: state.picture, crop: state.crop } : { picture: showing(example).picture, crop: null };
  const classifier = state.compare.classifier ?? state.classifier;
  return { presets, preset, methods, model, widest, example, suits, request: { ...subject, model: model.id, classifier } };
}

export function standInNote(app, { model, example }) {
  const [own, current] = [app.model(), app.example()];
  if (model === own) return "";
  const reason = `The ${own.title} model lacks the paper's methods, so this uses ${model.title}, which can name ${model.scope}.`;
  if (example !== current) return `${reason} ${current.label} is not among them, so here is ${example.label}.`;
  const [verdict] = app.state.view.stages.at(-1).guesses;
  const lacks = !app.state.view.unfamiliar && !model.classes.some(([id]) => id === verdict.class_id);
  return lacks ? `${reason} ${verdict.label} is not among them, so it can only name a lookalike.` : reason;
}
