"""Fits the parts that belong to one row of the method table."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ipcqa_core.blind_queriers import QuerierNetwork
from ipcqa_core.classifiers import Mlp
from ipcqa_core.history import Encoding, History
from ipcqa_core.methods import DEFAULT_METHOD, METHODS, STANDARD_SCORE, Method
from ipcqa_core.model import Model
from ipcqa_core.playing import ask, ask_many, verdicts
from ipcqa_train import fit_vip
from ipcqa_train.calibration import calibrate
from ipcqa_train.fit_classifier import MLP_DECAY, fit_logistic, fit_mlp, new_mlp, refine
from ipcqa_train.fit_supervised import fit_bottleneck
from ipcqa_train.histories import MOST, Examples, examples_for
from ipcqa_train.lesson import Lesson
from ipcqa_train.optimiser import scaled_steps

SWITCH_POINTS = (1, 2, 3, 5, 7, 10, 14, 17, 19)


def fit_method(model: Model, method: Method, lesson: Lesson, checkpoint: Path) -> None:
    if method.querier is None:
        model.parts[f"{method.name}.logistic"] = fit_bottleneck(lesson, len(model.card.class_ids))
        return
    if method.classifiers == ("table",):
        model.parts[f"{method.name}.table"] = replace(method.table(model))
    elif method.name == "hybrid":
        _fit_hybrid(model, method, lesson, checkpoint)
    elif method.name.startswith("vip"):
        _fit_variational(model, method, lesson, checkpoint)
    else:
        examples = examples_for(model, method, lesson.fitting)
        for name in method.classifiers:
            fit = fit_mlp if name == "mlp" else fit_logistic
            model.parts[f"{method.name}.{name}"] = fit(*_shape(model, method), examples)
    for name in method.classifiers:
        calibrate(model, method, name, lesson.validation)


def _shape(model: Model, method: Method) -> tuple[Encoding, int, int]:
    continuous = Encoding.SCORE_AND_ASKED if method.answerer is STANDARD_SCORE else Encoding.SCORE
    return (
        Encoding.YES_NO if method.answerer.binary else continuous,
        len(method.questions(model)),
        len(model.card.labels),
    )


def _fit_variational(model: Model, method: Method, lesson: Lesson, checkpoint: Path) -> None:
    classifier = new_mlp(*_shape(model, method))
    if method.answerer.binary:
        fit_vip.start_from_table(classifier, method.table(model))

    def draw(count: int) -> tuple[Tensor, Tensor, None]:
        drawn = lesson.fitting.draw_varied(count)
        return drawn.reading.answers, drawn.labels, None

    # Continuous answers have no table to start from, and get the time instead.
    steps = scaled_steps(fit_vip.STEPS * (1 if method.answerer.binary else 2), len(lesson.fitting))
    querier = fit_vip.new_querier(classifier)
    fit_vip.fit_vip(querier, classifier, draw, method.max_length(model), steps, checkpoint)
    model.parts[f"{method.name}.querier"], model.parts[f"{method.name}.mlp"] = querier.finished(), classifier.finished()


def _fit_hybrid(model: Model, method: Method, lesson: Lesson, checkpoint: Path) -> None:
    """V-IP learns to go on from the default method's openings of any length; validation then picks one."""
    parent, length = METHODS[DEFAULT_METHOD], method.max_length(model)
    switch_points = [point for point in SWITCH_POINTS if point < length] or [0]
    classifier = Mlp.restore(parent.classifier(model, "mlp").stored())
    for tensor in (classifier.inputs, classifier.bias, classifier.out, classifier.out_bias):
        tensor.requires_grad_()

    def draw(count: int) -> tuple[Tensor, Tensor, History]:
        drawn, switch = lesson.fitting.draw_varied(count), switch_points[int(torch.randint(len(switch_points), ()))]
        return drawn.reading.answers, drawn.labels, ask(model, parent, drawn.reading, length=switch)

    querier, steps = fit_vip.new_querier(classifier), scaled_steps(fit_vip.STEPS // 3, len(lesson.fitting))
    fit_vip.fit_vip(querier, classifier, draw, length, steps, checkpoint)
    model.parts[f"{method.name}.querier"], model.parts[f"{method.name}.mlp"] = querier.finished(), classifier.finished()
    network, validation = model.part(f"{method.name}.querier", QuerierNetwork), lesson.validation

    def examples(switch: int) -> Examples:
        network.opening = torch.tensor(float(switch))
        return examples_for(model, method, lesson.fitting, MOST // len(switch_points))

    def accuracy(switch: int) -> float:
        network.opening = torch.tensor(float(switch))
        history = ask_many(model, method, validation.reading)
        guesses = verdicts(model, method, "mlp", validation.reading, history).argmax(dim=2)
        return float((guesses == validation.labels[:, None]).float().mean())

    # The joint training seldom shows the classifier an opening alone, and never a corrected answer.
    mixed = Examples.joined([examples(switch) for switch in switch_points])
    model.parts[f"{method.name}.mlp"] = refine(classifier, mixed, 1e-3, MLP_DECAY, steps=1000)
    network.opening = torch.tensor(float(max(switch_points, key=accuracy)))
