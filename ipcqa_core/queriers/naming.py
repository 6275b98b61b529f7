"""The belief of a model with classes that have no pictures. Those are known by their names and their rows."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.support.stored import Statistics


def clues(probe: Tensor, names: Tensor, scores: Tensor, yes: Tensor) -> Tensor:
    """For each class, (B, C, 4): its name's logit, how its row fits the answers, the probe's logit, and a 1 beside it.

    `probe` covers the first classes only. `scores` is (B, Q), and `yes` the Bayes table, (Q, C).
    """
    said_yes, said_no = scores.sigmoid() * (scores != 0), (-scores).sigmoid() * (scores != 0)
    pictured = (probe - probe.mean(dim=1, keepdim=True), torch.ones_like(probe))
    padded = (F.pad(clue, (0, names.shape[1] - probe.shape[1])) for clue in pictured)
    return torch.stack([names, said_yes @ yes.log() + said_no @ (1 - yes).log(), *padded], dim=2)


def shared_out(logits: Tensor, probe: Tensor) -> Tensor:
    """What the classes with pictures have in all goes to them as the probe says. Among those, names only add noise."""
    pictured, others = logits.tensor_split([probe.shape[1]], dim=1)
    return torch.cat([pictured.logsumexp(dim=1, keepdim=True) + probe.log_softmax(dim=1), others], dim=1)


@dataclass(eq=False)
class Naming(Statistics):
    weight: Tensor  # (4,): of each of the `clues`
    bias: Tensor  # (C,): below zero for a class without pictures that would take those of a twin
    centres: Tensor  # (classes with pictures, width): the unit mean of their class tokens

    def likeness(self, summary: Tensor) -> Tensor:
        """The cosine to the nearest class with pictures, (B,)."""
        return (F.normalize(summary.float()) @ self.centres.T).amax(dim=1)

    def belief(self, probe: Tensor, names: Tensor, scores: Tensor, yes: Tensor) -> Tensor:
        return shared_out(clues(probe, names, scores, yes) @ self.weight, probe) + self.bias
