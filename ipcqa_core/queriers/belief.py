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
# The log odds that a trait is really in a sharp photo, fitted to model-labelled ones; and what is enough.
USUAL_WEIGHT, SALIENT_WEIGHT, SECOND_BIAS, CONFIRMED_FROM = 5.6, 0.92, -4.6, 1.25


@dataclass(eq=False)
class AnswerStatistics(Statistics):
    """What the tuned IP-OMP and the evidence querier know of the answers."""

    gram: Tensor  # (Q, Q): the covariance of the answers over the training pictures, with a ridge
    no_weight: Tensor  # (): how much less a No is worth showing than a Yes
    sure_from: Tensor  # (): the log odds from which an answer is fit to be shown
    salience_weight: Tensor  # (): how much CLIP's own score counts towards that

    def trust(self, seen: Observation, space: ClipSpace, written_odds: Tensor) -> Tensor:
        """From 0 to 1 for each answer, (B, Q): is the answerer sure of it, and does CLIP see it too?"""
        salience = space.salience(seen.embeddings)
        sure = torch.sigmoid(2 * (seen.scores.abs() - self.sure_from))
        trust = sure * torch.sigmoid(self.salience_weight * (seen.answers * salience) + 0.5)
        if not seen.strangeness.any():
            return trust
        # On a strange picture the answerer is sure of details that are not there. It needs a second opinion.
        usual = seen.belief.softmax(dim=1) @ written_odds.T
        second = USUAL_WEIGHT * usual + SALIENT_WEIGHT * salience + SECOND_BIAS
        confirmed = torch.sigmoid(3 * (seen.answers * second - CONFIRMED_FROM))
        return trust * confirmed ** seen.strangeness[:, None]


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
