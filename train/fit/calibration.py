"""Temperatures that make a confidence mean what it says."""

import math

import numpy as np
import torch
from torch import Tensor

from ipcqa_core.classifiers.base import Classifier, uncalibrated
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_train.fit.samples import Samples

CANDIDATES = torch.logspace(-1.5, 1.2, 109)
MOST_DOUBT = 0.25
SMOOTH_DEGREE = 3
ENOUGH = 4000


def _fit(logits: Tensor, labels: Tensor, most_doubt: float) -> Tensor:
    """The temperature and doubt at which the top probability best predicts whether the top class is right."""
    rows = torch.randperm(len(labels))[:ENOUGH]
    logits, labels = logits[rows] - logits[rows].amax(dim=1, keepdim=True), labels[rows]
    # Platt's smoothing: a few pictures, all right, are no reason for certainty.
    right = ((logits.argmax(dim=1) == labels) * len(labels) + 1) / (len(labels) + 2)
    top = torch.stack([1 / (logits / candidate).clamp_min_(-30).exp_().sum(dim=1) for candidate in CANDIDATES])
    lead = top - 1 / logits.shape[1]
    doubts = (((top - right) * lead).sum(dim=1) / lead.square().sum(dim=1).clamp_min(1e-12)).clamp(0, most_doubt)
    best = (top - doubts[:, None] * lead - right).square().mean(dim=1).argmin()
    return torch.stack([CANDIDATES[best], doubts[best]])


def fit_temperature(logits: Tensor, labels: Tensor) -> Tensor:
    return _fit(logits, labels, most_doubt=0)[0].clone()


def _fit_each(logits: Tensor, labels: Tensor) -> list[Tensor]:
    return [_fit(step, labels, MOST_DOUBT) for step in logits.unbind(dim=1)]


def _fit_sum(logits: Tensor, labels: Tensor) -> list[Tensor]:
    """No doubt, which would cap the confidence, and a smooth curve: a jump between lengths would count as evidence."""
    found, lengths = (
        [float(fit_temperature(step, labels).log()) for step in logits.unbind(dim=1)],
        np.log1p(np.arange(logits.shape[1])),
    )
    curve = np.polyval(np.polyfit(lengths, found, min(SMOOTH_DEGREE, len(found) - 1)), lengths)
    return [uncalibrated(math.exp(value))[0] for value in curve]


def validation_logits(model: Model, method: Method, name: str, validation: Samples) -> Tensor:
    """Without any calibration, (N, T, C)."""
    classifier = required(method.classifier(model, name), Classifier)
    classifier.calibration = uncalibrated(4.0)  # flat enough that no probability that matters rounds to zero
    return 4 * method.verdicts(model, name, validation.seen, ask_many(model, method, validation.seen)).log()


def by_length(classifier: Classifier, logits: Tensor, labels: Tensor) -> Tensor:
    """A `Classifier.calibration`."""
    fit = _fit_sum if isinstance(classifier, BayesTable) else _fit_each
    return torch.stack([uncalibrated()[0], *fit(logits, labels)]).to(classifier.stored_as).float()


def calibrate(model: Model, method: Method, name: str, validation: Samples) -> None:
    """For each length, from pictures that the classifier was not fitted on."""
    classifier = required(method.classifier(model, name), Classifier)
    validation = validation.rows(torch.randperm(len(validation))[:ENOUGH])
    classifier.calibration = by_length(
        classifier, validation_logits(model, method, name, validation), validation.labels
    )
