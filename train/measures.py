"""Measures of accuracy and of honesty, on predictions and histories."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from sklearn.naive_bayes import MultinomialNB
from torch import Tensor

from ipcqa_core.classifiers import BayesTable, uncalibrated
from ipcqa_core.history import History

CALIBRATION_BINS = 10
STOP_LEVELS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def share(marks: Tensor) -> float:
    return round(float(marks.double().mean()), 4)


def by_length(values: Tensor) -> dict[str, float]:
    return {str(length): round(value, 4) for length, value in enumerate(values.tolist(), 1)}


def interval(accuracy: float, count: int) -> list[float]:
    """Wilson's 95% interval."""
    z = 1.96
    centre, half = accuracy + z**2 / (2 * count), z * (accuracy * (1 - accuracy) / count + z**2 / (4 * count**2)) ** 0.5
    return [round((centre + sign * half) / (1 + z**2 / count), 4) for sign in (-1, 1)]


@dataclass(frozen=True)
class Verdicts:
    guesses: Tensor  # (N, T)
    confidence: Tensor  # (N, T)
    labels: Tensor  # (N,)

    @property
    def right(self) -> Tensor:
        return self.guesses == self.labels[:, None]

    def accuracy(self) -> dict[str, float]:
        return by_length(self.right.double().mean(dim=0))

    def calibration_error(self) -> dict[str, float]:
        """Expected calibration error at each length, over equally wide bins of confidence."""
        bins = (self.confidence * CALIBRATION_BINS).long().clamp_max(CALIBRATION_BINS - 1)
        gaps = torch.zeros(CALIBRATION_BINS, bins.shape[1]).scatter_add_(0, bins, self.confidence - self.right.float())
        return by_length(gaps.abs().sum(dim=0) / len(bins))

    def stopping(self) -> list[dict[str, float]]:
        """Accuracy and mean length when each picture stops at its first verdict that is sure enough."""
        points = []
        for level in STOP_LEVELS:
            sure = self.confidence >= level
            sure[:, -1] = True
            last = sure.int().argmax(dim=1, keepdim=True)
            points.append(
                {"confidence": level, "mean_length": share(last + 1), "accuracy": share(self.right.gather(1, last))}
            )
        return points


def reader_test(written_odds: Tensor, history: History, labels: Tensor) -> float:
    """How often naive Bayes on the written table names the class. A tie among k classes counts 1/k."""
    reader = BayesTable(uncalibrated(), written_odds)
    evidence = reader.likelihoods(history.questions, history.values).log().sum(dim=1)
    best = evidence >= evidence.amax(dim=1, keepdim=True) - 1e-4
    return share(best.gather(1, labels[:, None])[:, 0] / best.sum(dim=1))


def choice_alone(history: History, labels: Tensor) -> float:
    """How often the choice of questions gives the class away: a classifier on it, cross-validated by halves."""
    count, length = history.questions.shape
    places = (np.arange(count).repeat(length), history.questions.flatten().numpy())
    asked, classes = scipy.sparse.csr_matrix((np.ones(count * length), places)), labels.numpy()
    first = np.random.default_rng(0).permutation(count) % 2 == 0
    right = sum(
        (MultinomialNB(alpha=0.05).fit(asked[known], classes[known]).predict(asked[~known]) == classes[~known]).sum()
        for known in (first, ~first)
    )
    return round(float(right) / count, 4)


def balanced_accuracy(said: Tensor, truth: Tensor) -> float:
    return round((share(said[truth]) + share(~said[~truth])) / 2, 4)


def most_confused(guesses: Tensor, labels: Tensor, classes: int, count: int = 5) -> list[tuple[int, int, int]]:
    """(true class, guessed class, pictures), the commonest mistakes first."""
    wrong = guesses != labels
    pairs = F.pad((labels[wrong] * classes + guesses[wrong]).bincount(), (0, count)).sort(descending=True, stable=True)
    top = zip(pairs.indices[:count].tolist(), pairs.values[:count].tolist(), strict=True)
    return [(*divmod(pair, classes), pictures) for pair, pictures in top if pictures]
