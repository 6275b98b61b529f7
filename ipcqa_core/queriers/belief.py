"""What the queriers that hold a belief share: which answers to trust, and what a correction changes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.base import Observation
from ipcqa_core.support.stored import Statistics

# A person who overrules an answer counts as this many answers from the answerer.
CORRECTION_WEIGHT = 3.0
# It also shows that the picture was misread. Without this a firm belief would ask on as if nothing had happened.
KEPT_BELIEF = 0.6
OUT_OF_VIEW = -1e6  # a merit below any other's, though above that of a question already asked


@dataclass(eq=False)
class Trust(Statistics):
    """Which answers are fit to be shown. Passing over the others costs some accuracy, and buys truth."""

    no_weight: Tensor  # (): how much less a No is worth showing than a Yes, to the default querier
    sure_from: Tensor  # (): the log odds from which an answer counts as sure
    salience_weight: Tensor  # (): how much CLIP's own score counts towards that

    def of(self, seen: Observation, space: ClipSpace) -> Tensor:
        """From 0 to 1 for each answer, (B, Q): is the answerer sure of it, and does CLIP see it too?"""
        sure = torch.sigmoid(2 * (seen.scores.abs() - self.sure_from))
        return sure * torch.sigmoid(self.salience_weight * (seen.answers * space.salience(seen.embeddings)) + 0.5)

    def worth(self, seen: Observation, space: ClipSpace) -> Tensor:
        return self.of(seen, space) * torch.where(seen.scores > 0, 1, self.no_weight)


class Believer:
    """Holds a belief about the class, which a correction changes."""

    def __init__(self, seen: Observation, table: BayesTable) -> None:
        self.seen, self.table = seen, table
        self.answers, self.logits = seen.answers, seen.belief

    def revise(self, question: Tensor, value: Tensor) -> bool:
        overruled = self.seen.overruled(question, value)
        if not overruled.any():
            return False
        shaken = self.logits * torch.where(overruled == 0, 1, KEPT_BELIEF)[:, None]
        self.logits = shaken + CORRECTION_WEIGHT * self.table.likelihoods(question, overruled).log()
        return True

    def weighed(self, gains: Tensor, trust: Tensor) -> Tensor:
        """Merits. If no answer helps, the surest is next."""
        merits = torch.where(gains > 0, gains * trust, gains) + 0.02 * trust
        return merits.masked_fill_(self.answers == 0, OUT_OF_VIEW)
