"""Logistic regression and the MLP."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers import Logistic, Mlp, uncalibrated
from ipcqa_core.history import Encoding
from ipcqa_train.histories import Examples
from ipcqa_train.optimiser import minimise, scaled_steps, weights, zeros

HIDDEN, BATCH, STEPS = 512, 512, 2000
MLP_RATE, MLP_DECAY, LINEAR_RATE = 4e-3, 0.1, 0.05


def new_mlp(encoding: Encoding, questions: int, classes: int) -> Mlp:
    inputs, out = weights(questions, 2, HIDDEN, fan_in=100), weights(classes, HIDDEN)
    return Mlp(uncalibrated(), torch.tensor(float(encoding)), inputs, zeros(HIDDEN), out, zeros(classes))


def fit_mlp(encoding: Encoding, questions: int, classes: int, examples: Examples) -> Logistic:
    return refine(new_mlp(encoding, questions, classes), examples, MLP_RATE, MLP_DECAY)


def fit_logistic(encoding: Encoding, questions: int, classes: int, examples: Examples) -> Logistic:
    linear = Logistic(uncalibrated(), torch.tensor(float(encoding)), zeros(questions, 2, classes), zeros(classes))
    values = examples.draw(BATCH)[0].values
    rate = LINEAR_RATE / float(values[values != 0].abs().mean())  # CLIP's scores are far smaller than ±1
    return refine(linear, examples, rate, decay=2e-4 / rate)


def refine(classifier: Logistic, examples: Examples, rate: float, decay: float, steps: int = 0) -> Logistic:
    def loss(_: float) -> Iterator[Tensor]:
        history, labels = examples.draw(BATCH)
        yield F.cross_entropy(classifier.head(classifier.summed(history)), labels)

    minimise("Classifier", {classifier: rate}, loss, scaled_steps(steps or STEPS, len(examples.labels) // 20), decay)
    return classifier.finished()
