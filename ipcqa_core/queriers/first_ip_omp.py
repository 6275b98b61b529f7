"""The default querier of models from format 1, whose classifiers learnt from its choices."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.belief import Believer, Trust
from ipcqa_core.queriers.pursuit import Pursuit

RIVAL_WEIGHT = 0.5


@dataclass(eq=False)
class AnswerStatistics(Trust):
    gram: Tensor  # (Q, Q): the covariance of the answers over the training pictures, with a ridge


class FirstQuerier(Believer):
    """IP-OMP with the answers as atoms and the believed class as the signal.

    The inner product is covariance over the training pictures, so each step asks the question that says
    most about "is it the believed class?" beyond the questions so far.
    """

    def __init__(
        self, seen: Observation, worth: Tensor, table: BayesTable, statistics: AnswerStatistics, length: int
    ) -> None:
        super().__init__(seen, table)
        self.atoms = table.yes - table.yes.mean(dim=1, keepdim=True)  # (Q, C)
        self.worth = worth
        self.pursuit = Pursuit(statistics.gram, self._correlations(), length)

    def _correlations(self) -> Tensor:
        """The signal is the believed class less its nearest rivals, which are what it must be told from."""
        rivals = (self.logits / 2).scatter(1, self.logits.argmax(dim=1, keepdim=True), -torch.inf).softmax(dim=1)
        return ((2 * self.logits).softmax(dim=1) - RIVAL_WEIGHT * rivals) @ self.atoms.T

    def merits(self) -> Tensor:
        # An atom helps only if its sign agrees with the answer. If none does, the surest answer is next.
        return (self.pursuit.gains() * self.answers).clamp_min_(1e-3).mul_(self.worth)

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.pursuit.add(question, active=value != 0)
        if self.revise(question, value):
            self.pursuit.retarget(self._correlations())
