"""The querier that collects evidence for a belief."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.belief import Believer


class EvidenceQuerier(Believer):
    """Picks the answer that moves the table's posterior closest to the belief."""

    def __init__(self, seen: Observation, trust: Tensor, table: BayesTable) -> None:
        super().__init__(seen, table)
        self.trust = trust
        self.evidence = torch.zeros_like(self.logits)  # (B, C): log likelihood of the answers so far
        self._expect()

    def _expect(self) -> None:
        belief, yes = self.logits.softmax(dim=1), self.table.yes.T
        self.expected = torch.where(self.answers > 0, belief @ yes.log(), belief @ (1 - yes).log())

    def merits(self) -> Tensor:
        yes = self.evidence.softmax(dim=1) @ self.table.yes.T
        gain = self.expected - (0.5 + self.answers * (yes - 0.5)).log()  # the fall in cross-entropy
        return self.weighed(gain, self.trust)

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()
        if self.revise(question, value):
            self._expect()
