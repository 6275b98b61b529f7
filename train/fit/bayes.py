"""How each class tends to answer, and how much each answer counts among all the others."""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_train.fit.linear import converge

PRIOR_PICTURES = 3.0  # a class's row counts as this many of its pictures
PRIOR_ANSWERS = 20.0  # what all questions say of a mark counts as this many answers to each
FLOOR = 0.01
FIRST_SHARE, SHARE_PENALTY = 0.3, 20.0


def floored(yes: Tensor) -> Tensor:
    return FLOOR + (1 - 2 * FLOOR) * yes


def _rate(said_yes: Tensor, answered: Tensor, prior: Tensor) -> Tensor:
    return floored((said_yes + PRIOR_PICTURES * prior) / (answered + PRIOR_PICTURES))


@dataclass(frozen=True)
class Tally:
    """Answers about pictures that the answerer was not fitted to."""

    said_yes: Tensor  # (N, Q), from 0 to 1
    answered: Tensor  # (N, Q)
    labels: Tensor

    @classmethod
    def of(cls, scores: Tensor, labels: Tensor, soft: bool = False) -> Self:
        answered = (scores != 0).float()
        return cls(answered * ((2 * scores).sigmoid() if soft else scores > 0), answered, labels)

    def counts(self, classes: int) -> list[Tensor]:
        """Of Yes, and of Yes or No, each (Q, C)."""
        empty = torch.zeros(self.answered.shape[1], classes)
        return [empty.index_add(1, self.labels, count.T) for count in (self.said_yes, self.answered)]

    def by_mark(self, written: Tensor) -> Tensor:
        """P(Yes), (Q, C), from a class's row alone: how often the question is affirmed for classes with that mark."""
        marks = (written[..., None] == written.unique()).float()  # (Q, C, marks)
        said_yes, answered = ((count[..., None] * marks).sum(dim=1) for count in self.counts(written.shape[1]))
        usual = (said_yes.sum(dim=0) + written.unique()) / (answered.sum(dim=0) + 1)
        return (marks * ((said_yes + PRIOR_ANSWERS * usual) / (answered + PRIOR_ANSWERS))[:, None]).sum(dim=2)

    def table(self, prior: Tensor) -> BayesTable:
        said_yes, answered = self.counts(prior.shape[1])
        return BayesTable(_rate(said_yes, answered, prior))

    def own_likelihoods(self, prior: Tensor) -> Tensor:
        """Each answer's log likelihood, (N, Q), under its own class's column as it would be without that picture."""
        said_yes, answered = (count.T[self.labels] for count in self.counts(prior.shape[1]))
        yes = _rate(said_yes - self.said_yes, answered - self.answered, prior.T[self.labels])
        return self.said_yes * yes.log() + (self.answered - self.said_yes) * (1 - yes).log()


@dataclass(frozen=True)
class Cases:
    """What the whole case is fitted to."""

    answers: Tensor  # (N, Q)
    labels: Tensor
    table: BayesTable
    own: Tensor  # (N, Q): stands in for the true class's column, which has seen these answers

    def logits(self, whole_case: WholeCase) -> Tensor:
        allowed = self.own + self.answers.abs() * whole_case.allowance[self.labels, None]
        return whole_case.logits(self.table, self.answers).scatter(
            1, self.labels[:, None], allowed @ whole_case.share[:, None]
        )

    def loss(self, whole_case: WholeCase) -> Tensor:
        """Every class counts alike."""
        counts = self.labels.bincount(minlength=self.table.yes.shape[1])
        return F.cross_entropy(self.logits(whole_case), self.labels, weight=1 / counts.clamp_min(1))


def fit_whole_case(cases: Cases) -> WholeCase:
    questions, classes = cases.table.yes.shape
    roots, allowance = torch.full((questions,), FIRST_SHARE**0.5), torch.zeros(classes)  # roots keep shares positive

    def loss() -> Tensor:
        share = roots.square()
        return cases.loss(WholeCase(share, allowance)) + SHARE_PENALTY * (share - share.mean()).square().sum() / len(
            cases.labels
        )

    converge([roots], loss)
    return WholeCase(roots.square(), allowance)


def fit_allowance(cases: Cases, share: Tensor, unpictured: Tensor) -> Tensor:
    """One number for the classes that `unpictured`, (C,), marks."""
    total = torch.zeros(())
    converge([total], lambda: cases.loss(WholeCase(share, unpictured * total / share.sum())))
    return total / share.sum()
