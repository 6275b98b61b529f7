"""Fits the weights that belong to one method."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import Encoding, History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.methods.loop import ask, ask_many
from ipcqa_core.methods.registry import METHODS, PAPER_METHOD, Method, contributions, hybrid, information, variational
from ipcqa_core.models.model import Model
from ipcqa_core.support.stored import Stored
from ipcqa_train.fit import vip
from ipcqa_train.fit.bayes import Tally
from ipcqa_train.fit.calibration import calibrate
from ipcqa_train.fit.classifiers import MLP_DECAY, fit_logistic, fit_mlp, refine
from ipcqa_train.fit.histories import MOST, Examples, examples_for
from ipcqa_train.fit.optimiser import scaled_steps
from ipcqa_train.fit.samples import SampleSplit
from ipcqa_train.fit.supervised import fit_bottleneck

SWITCH_POINTS = (1, 2, 3, 5, 7, 10, 14, 17, 19)


Roles = dict[str, Stored]


def fit_method(model: Model, method: Method, samples: SampleSplit, checkpoint: Path) -> Model:
    fit: dict[object, Callable[..., Roles]] = {
        variational: _fit_variational,
        hybrid: _fit_hybrid,
        contributions: _fit_bottleneck,
    }
    trial = model
    if method.answerer.looks:  # calibration needs a table that has not seen the validation pictures
        tally = Tally.of(samples.fitting.seen.scores, samples.fitting.labels)
        trial = model.with_weights({"own.table": tally.table(tally.by_mark(model.written_odds))})
    own = _files(method, fit.get(method.querier, _fit_classifiers)(trial, method, samples, checkpoint))
    for name in method.classifiers if method.answerer.sequential else ():
        if name != "table" or method.querier is information:  # the others keep the table as sure as their target
            calibrate(trial.with_weights(own), method, name, samples.validation)
    return model.with_weights(own)


def _files(method: Method, roles: Roles) -> Roles:
    return {f"{method.name}.{role}": weights for role, weights in roles.items()}


def _shape(model: Model, method: Method) -> tuple[Encoding, int, int]:
    return method.answerer.encoding, len(method.answerer.questions(model)), len(model.card.labels)


def _fit_bottleneck(model: Model, method: Method, samples: SampleSplit, checkpoint: Path) -> Roles:
    return {"logistic": fit_bottleneck(samples, len(model.card.class_ids))}


def _fit_classifiers(model: Model, method: Method, samples: SampleSplit, checkpoint: Path) -> Roles:
    """For a querier that is not trained."""
    examples = cache(lambda: examples_for(model, method, samples.fitting))
    fit: dict[str, Callable[..., Stored]] = {"mlp": fit_mlp, "logistic": fit_logistic}
    return {name: fit[name](*_shape(model, method), examples()) for name in method.classifiers if name in fit}


def _fit_variational(model: Model, method: Method, samples: SampleSplit, checkpoint: Path) -> Roles:
    classifier = Mlp(*_shape(model, method))
    if method.answerer.binary:
        vip.start_from_table(classifier, method.answerer.bayes_table(model))

    def draw(count: int) -> tuple[Tensor, Tensor, None]:
        drawn = samples.fitting.draw_varied(count)
        return drawn.seen.answers, drawn.labels, None

    # Continuous answers have no table to start from, and get the time instead.
    steps = scaled_steps(vip.STEPS * (1 if method.answerer.binary else 2), len(samples.fitting))
    querier = vip.new_querier(classifier)
    vip.fit_vip(querier, classifier, draw, method.max_length(model), steps, checkpoint)
    return {"mlp": classifier.finished(), "querier": querier.finished()}


def _fit_hybrid(model: Model, method: Method, samples: SampleSplit, checkpoint: Path) -> Roles:
    """V-IP learns to go on from the paper's recipe's openings of any length; validation then picks one."""
    parent, length = METHODS[PAPER_METHOD], method.max_length(model)
    switch_points = [point for point in SWITCH_POINTS if point < length] or [0]
    classifier = Mlp.restore(parent.classifier(model, "mlp").stored())

    def draw(count: int) -> tuple[Tensor, Tensor, History]:
        drawn, switch = samples.fitting.draw_varied(count), switch_points[int(torch.randint(len(switch_points), ()))]
        return drawn.seen.answers, drawn.labels, ask(model, parent, drawn.seen, length=switch)

    querier, steps = vip.new_querier(classifier), scaled_steps(vip.STEPS // 3, len(samples.fitting))
    vip.fit_vip(querier, classifier, draw, length, steps, checkpoint)
    network, classifier, validation = querier.finished(), classifier.finished(), samples.validation
    model = model.with_weights(_files(method, {"mlp": classifier, "querier": network}))

    def examples(switch: int) -> Examples:
        network.opening = torch.tensor(float(switch))
        return examples_for(model, method, samples.fitting, MOST // len(switch_points))

    def accuracy(switch: int) -> float:
        network.opening = torch.tensor(float(switch))
        history = ask_many(model, method, validation.seen)
        guesses = method.verdicts(model, "mlp", validation.seen, history).argmax(dim=2)
        return float((guesses == validation.labels[:, None]).float().mean())

    # The joint training seldom shows the classifier an opening alone, and never a corrected answer.
    mixed = Examples.joined([examples(switch) for switch in switch_points])
    own: Roles = {"mlp": refine(classifier, mixed, 1e-3, MLP_DECAY, steps=1000), "querier": network}
    model = model.with_weights(_files(method, own))
    network.opening = torch.tensor(float(max(switch_points, key=accuracy)))
    return own
