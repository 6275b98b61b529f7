"""The default querier: IP-OMP in the space of the answers."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.belief import Believer

RIDGE = 0.01
# Chosen on held-out pictures. The evidence counts about as it will after calibration, so that the pursuit stops adding
# to it once the verdict is as sure as the belief. That is what makes the confidence mean something.
EVIDENCE_SCALE, BELIEF_SCALE = 4.0, 1.5
# What an answer is worth if it leaves the believed class behind a rival, or only just ahead. Otherwise near ties go to
# whichever class is lucky. The lead that is wanted is a share of the belief's, up to a limit.
RIVALS, BEHIND, JUST_AHEAD, LEAD_SHARE, AMPLE_LEAD = 4, 0.05, 0.3, 0.2, 0.8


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
        posterior, yes = (EVIDENCE_SCALE * self.evidence).softmax(dim=1), self.table.yes
        mean = posterior @ yes.T
        residual, remaining = (BELIEF_SCALE * self.logits).softmax(dim=1) @ yes.T - mean, mean * (1 - mean) + RIDGE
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
        """Up to 1, by how far each answer would put the believed class ahead of its nearest rivals. Shape (B, Q)."""
        believed = self.logits.argmax(dim=1, keepdim=True)
        rivals = self.evidence.scatter(1, believed, -torch.inf).topk(min(RIVALS, self.logits.shape[1] - 1)).indices
        classes = torch.cat([believed, rivals], dim=1)
        after = (0.5 + self.answers[:, None] * (self.table.yes.T[classes] - 0.5)).log()  # (B, 1 + rivals, Q)
        after += self.evidence.gather(1, classes)[..., None]
        lead, (first, second) = after[:, 0] - after[:, 1:].amax(dim=1), self.logits.topk(2).values.split(1, dim=1)
        reached = (lead / (LEAD_SHARE * (first - second)).clamp(1e-3, AMPLE_LEAD)).clamp_max(1)
        return torch.where(lead > 0, JUST_AHEAD + (1 - JUST_AHEAD) * reached, BEHIND)

    def merits(self) -> Tensor:
        worth = self.worth * self.deciding()
        return self.weighed(self.gains() * self.answers, worth)  # an atom helps if its sign is its answer's

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()
        self.asked = torch.cat([self.asked, question[:, None]], dim=1)
        self.answered = torch.cat([self.answered, value[:, None] != 0], dim=1)
        self.revise(question, value)
