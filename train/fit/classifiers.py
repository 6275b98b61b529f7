"""Logistic regression and the MLP."""

from collections.abc import Iterator
from typing import TypeVar

import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers.history import Encoding
from ipcqa_core.classifiers.networks import Logistic, Mlp
from ipcqa_train.fit.histories import Examples
from ipcqa_train.fit.optimiser import minimise, scaled_steps

L = TypeVar("L", bound=Logistic)
BATCH, STEPS = 512, 2000
MLP_RATE, MLP_DECAY, LINEAR_RATE = 4e-3, 0.1, 0.05


def fit_mlp(encoding: Encoding, questions: int, classes: int, examples: Examples) -> Mlp:
    return refine(Mlp(encoding, questions, classes), examples, MLP_RATE, MLP_DECAY)


def fit_logistic(encoding: Encoding, questions: int, classes: int, examples: Examples) -> Logistic:
    linear = Logistic(encoding, questions, classes)
    values = examples.draw(BATCH)[0].values
    rate = LINEAR_RATE / float(values[values != 0].abs().mean())  # CLIP's scores are far smaller than ±1
    return refine(linear, examples, rate, decay=2e-4 / rate)


def refine(classifier: L, examples: Examples, rate: float, decay: float, steps: int = 0) -> L:
    def loss(_: float) -> Iterator[Tensor]:
        history, labels = examples.draw(BATCH)
        yield F.cross_entropy(classifier.head(classifier.summed(history)), labels)

    minimise("Classifier", {classifier: rate}, loss, scaled_steps(steps or STEPS, len(examples.labels) // 20), decay)
    return classifier.finished()
