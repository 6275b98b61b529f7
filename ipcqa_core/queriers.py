"""Queriers that look at the picture to choose. Their choice of question can itself give the class away."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ipcqa_core.answerers import ClipSpace
from ipcqa_core.classifiers import BayesTable
from ipcqa_core.interview import Reading
from ipcqa_core.part import Part
from ipcqa_core.pursuit import Pursuit

# A person who overrules an answer counts as this many answers from the answerer.
CORRECTION_WEIGHT = 3.0
# It also shows that the picture was misread. Without this a firm belief would ask on as if nothing had happened.
KEPT_BELIEF = 0.6
# Where a correction puts the picture's CLIP score for that question, in standard deviations.
CORRECTED_SCORE = 2.0
RIVAL_WEIGHT = 0.5
# The log odds that a trait is really in a sharp photo, fitted to model-labelled ones; and what is enough.
USUAL_WEIGHT, SALIENT_WEIGHT, SECOND_BIAS, CONFIRMED_FROM = 5.6, 0.92, -4.6, 1.25


def _overruled(reading: Reading, question: Tensor, value: Tensor) -> Tensor:
    """The value where it contradicts the answerer, else 0. Shape (B,)."""
    return value * (value * reading.scores.gather(1, question[:, None])[:, 0] < 0)


class PaperQuerier:
    """IP-OMP on CLIP's embeddings of the picture and the questions."""

    def __init__(self, reading: Reading, space: ClipSpace, length: int) -> None:
        self.reading, self.space = reading, space
        self.correlations = space.dot_products(reading.embeddings)
        self.pursuit = Pursuit(space.gram, self.correlations, length)

    def merits(self) -> Tensor:
        return self.pursuit.gains().abs_()

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.pursuit.add(question, active=value != 0)
        if self.reading.binary and (overruled := _overruled(self.reading, question, value)).any():
            self._move_embedding(question, overruled)

    def _move_embedding(self, question: Tensor, overruled: Tensor) -> None:
        """To the likeliest embedding that agrees. Along the atom alone, the residual would not change."""
        covariance = self.space.score_covariance[question]  # (B, Q)
        spread = covariance.gather(1, question[:, None]).sqrt()
        centred = self.correlations - self.space.dot_products(self.space.mean)
        score = centred.gather(1, question[:, None]) / spread
        shift = overruled[:, None] * (CORRECTED_SCORE - overruled[:, None] * score).clamp_min(1)
        self.correlations = self.correlations + shift * covariance / spread
        self.pursuit.retarget(self.correlations)


@dataclass(eq=False)
class Guide(Part):
    """What the tuned IP-OMP and the evidence querier know of the answers."""

    gram: Tensor  # (Q, Q): the covariance of the answers over the training pictures, with a ridge
    no_weight: Tensor  # (): how much less a No is worth showing than a Yes
    sure_from: Tensor  # (): the log odds from which an answer is fit to be shown
    salience_weight: Tensor  # (): how much CLIP's own score counts towards that

    def trust(self, reading: Reading, space: ClipSpace, written_odds: Tensor) -> Tensor:
        """From 0 to 1 for each answer, (B, Q): is the answerer sure of it, and does CLIP see it too?"""
        salience = space.salience(reading.embeddings)
        sure = torch.sigmoid(2 * (reading.scores.abs() - self.sure_from))
        trust = sure * torch.sigmoid(self.salience_weight * (reading.answers * salience) + 0.5)
        if not reading.strangeness.any():
            return trust
        # On a strange picture the answerer is sure of details that are not there. It needs a second opinion.
        usual = reading.belief.softmax(dim=1) @ written_odds.T
        second = USUAL_WEIGHT * usual + SALIENT_WEIGHT * salience + SECOND_BIAS
        confirmed = torch.sigmoid(3 * (reading.answers * second - CONFIRMED_FROM))
        return trust * confirmed ** reading.strangeness[:, None]


class _Believer:
    """Holds a belief about the class, which a correction changes."""

    def __init__(self, reading: Reading, table: BayesTable) -> None:
        self.reading, self.table = reading, table
        self.answers, self.logits = reading.answers, reading.belief

    def revise(self, question: Tensor, value: Tensor) -> bool:
        overruled = _overruled(self.reading, question, value)
        if not overruled.any():
            return False
        shaken = self.logits * torch.where(overruled == 0, 1, KEPT_BELIEF)[:, None]
        self.logits = shaken + CORRECTION_WEIGHT * self.table.likelihoods(question, overruled).log()
        return True


class GuidedQuerier(_Believer):
    """IP-OMP with the answers as atoms and the believed class as the signal.

    The inner product is covariance over the training pictures, so each step asks the question that says
    most about "is it the believed class?" beyond the questions so far.
    """

    def __init__(self, reading: Reading, trust: Tensor, table: BayesTable, guide: Guide, length: int) -> None:
        super().__init__(reading, table)
        self.atoms = table.yes - table.yes.mean(dim=1, keepdim=True)  # (Q, C)
        self.worth = trust * torch.where(self.answers > 0, 1, guide.no_weight)
        self.pursuit = Pursuit(guide.gram, self._correlations(), length)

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


class EvidenceQuerier(_Believer):
    """Picks the answer that moves the table's posterior closest to the belief."""

    def __init__(self, reading: Reading, trust: Tensor, table: BayesTable) -> None:
        super().__init__(reading, table)
        self.trust = trust
        self.evidence = torch.zeros_like(self.logits)  # (B, C): log likelihood of the answers so far
        self._expect()

    def _expect(self) -> None:
        belief, yes = self.logits.softmax(dim=1), self.table.yes.T
        self.expected = torch.where(self.answers > 0, belief @ yes.log(), belief @ (1 - yes).log())

    def merits(self) -> Tensor:
        yes = self.evidence.softmax(dim=1) @ self.table.yes.T
        gain = self.expected - (0.5 + self.answers * (yes - 0.5)).log()  # the fall in cross-entropy
        return torch.where(gain > 0, gain * self.trust, gain) + 0.02 * self.trust

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()
        if self.revise(question, value):
            self._expect()
