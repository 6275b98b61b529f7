"""The default querier: IP-OMP in the space of the answers."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.belief import Believer

RIDGE = 0.01
# Chosen on held-out pictures. With a softer belief, or without rivals, near ties go to whichever class is lucky.
SHARPNESS, RIVALS, UNDECIDING = 4.0, 4, 0.3


class TunedQuerier(Believer):
    """The atoms are the answers, and the signal is the believed class.

    The inner product is covariance over the classes that the answers so far leave in the running. Each step takes the
    largest <d, r> / |d⊥|, so it asks what best tells the believed class from its present rivals.
    """

    def __init__(self, seen: Observation, worth: Tensor, table: BayesTable) -> None:
        super().__init__(seen, table)
        self.worth = worth
        self.evidence = torch.zeros_like(self.logits)  # (B, C): log likelihood of the answers so far
        self.asked = torch.empty(len(seen), 0, dtype=torch.long)
        self.answered = torch.empty(len(seen), 0, dtype=torch.bool)

    def gains(self) -> Tensor:
        """IP-OMP's criterion with its sign, (B, Q). The inner product changes, so each step projects afresh."""
        posterior, yes = self.evidence.softmax(dim=1), self.table.yes
        mean = posterior @ yes.T
        residual, remaining = (SHARPNESS * self.logits).softmax(dim=1) @ yes.T - mean, mean * (1 - mean) + RIDGE
        centred = (yes[self.asked] - mean.gather(1, self.asked)[..., None]) * self.answered[..., None]  # (B, T, C)
        overlaps = (centred * posterior[:, None]) @ yes.T  # (B, T, Q): <asked atom, atom>
        gram = overlaps.gather(2, self.asked[:, None].expand(-1, self.asked.shape[1], -1)) * self.answered[:, None]
        gram.diagonal(dim1=1, dim2=2).copy_(remaining.gather(1, self.asked))
        correlations = (residual.gather(1, self.asked) * self.answered)[..., None]
        projected = torch.linalg.solve_triangular(
            torch.linalg.cholesky(gram), torch.cat([overlaps, correlations], dim=2), upper=False
        )
        atoms, signal = projected[..., :-1], projected[..., -1:]
        return (residual - (atoms * signal).sum(dim=1)) / (remaining - atoms.square().sum(dim=1)).clamp_min(
            RIDGE
        ).sqrt()

    def deciding(self) -> Tensor:
        """The answers after which the believed class would be ahead of its nearest rivals, (B, Q)."""
        believed = self.logits.argmax(dim=1, keepdim=True)
        rivals = self.evidence.scatter(1, believed, -torch.inf).topk(min(RIVALS, self.logits.shape[1] - 1)).indices
        classes = torch.cat([believed, rivals], dim=1)
        after = (0.5 + self.answers[:, None] * (self.table.yes.T[classes] - 0.5)).log()  # (B, 1 + rivals, Q)
        after += self.evidence.gather(1, classes)[..., None]
        return after[:, 0] > after[:, 1:].amax(dim=1)

    def merits(self) -> Tensor:
        worth = self.worth * torch.where(self.deciding(), 1, UNDECIDING)
        return self.weighed(self.gains() * self.answers, worth)  # an atom helps if its sign is its answer's

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()
        self.asked = torch.cat([self.asked, question[:, None]], dim=1)
        self.answered = torch.cat([self.answered, value[:, None] != 0], dim=1)
        self.revise(question, value)
