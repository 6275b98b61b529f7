// What Compare shows, worked out from the state: which methods, with which model, on which picture.
import { picked } from "./requests.js";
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
  const able = has(own, methods) ? own : widest;

  const modelFor = ({ models }) => models.map((id) => app.model(id)).find((model) => has(model, methods));
  const current = app.example();
  const unknown = able !== own && current && !current.models.includes(able.id);
  const suitable = boot.examples.filter(modelFor);
  const substitute = unknown && (suitable.find(({ id }) => id === (preset ?? presets[0])?.example) ?? suitable[0]);
  const [example, model] = substitute ? [substitute, modelFor(substitute)] : [current, able];
  const subject = substitute ? picked(showing(substitute), ["picture", "crop"]) : picked(state, ["picture", "crop"]);
  const classifier = state.compare.classifier ?? state.classifier;
  return { presets, preset, methods, model, widest, example, suits: modelFor, request: { ...subject, model: model.id, classifier } };
}

export function standInNote(app, { model, example }) {
  const [own, current] = [app.model(), app.example()];
  if (model === own) return "";
  if (example !== current) return `No model with the paper's methods knows ${current.label}, so here is ${example.label}, with the ${model.title} model.`;
  const reason = `The ${own.title} model lacks the paper's methods, so this uses ${model.title}, which can name ${model.scope}.`;
  const [verdict] = app.state.view.stages.at(-1).guesses;
  const lacks = !app.state.view.unfamiliar && !model.classes.some(([id]) => id === verdict.class_id);
  return lacks ? `${reason} ${verdict.label} is not among them, so it can only name a lookalike.` : reason;
}
