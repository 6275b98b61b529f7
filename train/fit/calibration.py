"""Temperatures that make a confidence mean what it says."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.base import Classifier, uncalibrated
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_train.fit.samples import Samples

CANDIDATES = torch.logspace(-1.5, 1.2, 109)
MOST_DOUBT = 0.25
ENOUGH = 4000
FLAT = 4.0  # a temperature at which no probability that matters rounds to zero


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


def calibrate(model: Model, method: Method, name: str, validation: Samples) -> None:
    """From pictures that the classifier was not fitted on. A network gets a temperature for each length.

    The Bayes table gets one for all, since a change between two lengths would pass for a row's evidence.
    """
    classifier = required(method.classifier(model, name), Classifier)
    classifier.calibration = uncalibrated(FLAT)
    validation = validation.rows(torch.randperm(len(validation))[:ENOUGH])
    history, labels = ask_many(model, method, validation.seen), validation.labels
    logits = FLAT * method.answerer.verdicts(model, classifier, validation.seen, history).log()  # (N, T, C)
    if name == "table":
        temperature = fit_temperature(logits.flatten(0, 1), labels.repeat_interleave(logits.shape[1]))
        model.card.methods[method.name].temperature = round(float(temperature), 3)
    else:
        by_length = [uncalibrated()[0], *(_fit(step, labels, MOST_DOUBT) for step in logits.unbind(dim=1))]
        classifier.calibration = torch.stack(by_length).to(classifier.stored_as).float()
