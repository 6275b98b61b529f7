"""Measures of accuracy and of honesty, on predictions and histories."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy.sparse
import scipy.stats
import torch
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import MultinomialNB
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.history import History
from ipcqa_core.methods.loop import chunks, first_sure
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.base import Observation

CALIBRATION_BINS = 10
STOP_LEVELS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def share(marks: Tensor) -> float:
    return round(float(marks.double().mean()), 4)


def by_length(values: Tensor) -> dict[str, float]:
    return {str(length): round(value, 4) for length, value in enumerate(values.tolist(), 1)}


def interval(accuracy: float, count: int) -> list[float]:
    """Wilson's 95% interval."""
    return [
        round(end, 4) for end in scipy.stats.binomtest(round(accuracy * count), count).proportion_ci(method="wilson")
    ]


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
            last = first_sure(self.confidence, level)[:, None]
            points.append(
                {"confidence": level, "mean_length": share(last + 1), "accuracy": share(self.right.gather(1, last))}
            )
        return points


def judge(
    model: Model, method: Method, classifier: str | None, seen: Observation, history: History, labels: Tensor
) -> Verdicts:
    tops = [method.verdicts(model, classifier, seen.rows(rows), history.rows(rows)).max(dim=2) for rows in chunks(seen)]
    return Verdicts(torch.cat([top.indices for top in tops]), torch.cat([top.values for top in tops]), labels)


def reader_test(written_odds: Tensor, history: History, labels: Tensor) -> float:
    """How often naive Bayes on the written table names the class. A tie among k classes counts 1/k."""
    reader = BayesTable(written_odds)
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
    return round(float(balanced_accuracy_score(truth.flatten(), said.flatten())), 4)


def most_confused(guesses: Tensor, labels: Tensor, count: int = 5) -> list[tuple[int, int, int]]:
    """(true class, guessed class, pictures), the commonest mistakes first."""
    wrong = guesses != labels
    pairs = Counter(zip(labels[wrong].tolist(), guesses[wrong].tolist(), strict=True))
    return [(*pair, pictures) for pair, pictures in pairs.most_common(count)]
