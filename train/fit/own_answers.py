"""All that our three methods share: the answerer, its table and the whole case."""

from dataclasses import dataclass
from statistics import mean

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.classifiers.bayes import BayesTable, chance_of
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_core.models.card import Card
from ipcqa_core.models.model import written_odds
from ipcqa_core.support.stored import Stored
from ipcqa_core.vision.regions import Regions
from ipcqa_train.data.swaps import Swaps
from ipcqa_train.fit.bayes import Cases, Tally, fit_allowance, fit_whole_case, floored
from ipcqa_train.fit.folds import out_of_fold
from ipcqa_train.fit.region_answerer import Lessons, averaged, fit_region_answerer, picture_targets, regions_asked

# The log odds for a No; and for a Yes as high, within limits, as still affirms this share of the table's marks.
LEAST_ODDS, MOST_ODDS, AFFIRMED = 0.5, 2.0, 0.92
HIDDEN_EVERY = 5  # a trial hides the pictures of one class in so many


@dataclass(frozen=True)
class OwnAnswers:
    card: Card
    regions: Regions
    labels: Tensor
    salience: Tensor  # (N, Q): CLIP's, which only labels the pictures
    swaps: Swaps | None

    def answerer(self, known: Tensor, unsure: Tensor | None = None) -> RegionQA:
        """Fitted to the pictures of a mask, every class alike, and to the swaps among them."""
        regions, labels = self.regions.rows(known), self.labels[known]
        wanted = picture_targets(written_odds(self.card), labels, self.salience[known])
        weights = 1 / labels.bincount()[labels]
        weights /= weights.mean()
        if swaps := self.swaps and self.swaps.among(known):
            regions, wanted = regions + swaps.regions, torch.cat([wanted, self._mixed(*wanted[swaps.pairs.T])])
        weights = F.pad(weights, (0, len(wanted) - len(labels)), value=1)
        answerer = fit_region_answerer(self.card, Lessons(regions, wanted, weights))
        answerer.unsure[:] = 0 if unsure is None else unsure
        return answerer

    def _unsure(self, scores: Tensor) -> Tensor:
        """From out-of-fold scores. Every class counts alike."""
        marks = (written_odds(self.card).T[self.labels] > 0.5) & (scores != 0)
        weights, ranked = (marks / self.labels.bincount()[self.labels, None])[marks], scores[marks].sort()
        missed = weights[ranked.indices].cumsum(dim=0) <= (1 - AFFIRMED) * weights.sum()
        return torch.tensor([-LEAST_ODDS, min(max([LEAST_ODDS, *ranked.values[missed][-1:].tolist()]), MOST_ODDS)])

    def _mixed(self, body: Tensor, head: Tensor) -> Tensor:
        """Each question follows the row of the bird that its region came from. One about both needs them to agree."""
        anatomy = self.card.anatomy
        shares = torch.tensor([mean(part in anatomy.head for part in region.parts) for region in anatomy.regions])
        on_head = shares[regions_asked(self.card)]
        return torch.where(on_head == 1, head, torch.where((on_head == 0) | (head == body), body, torch.nan))

    def fit(self, folds: Tensor) -> tuple[dict[str, Stored], Tensor]:
        """Also returns each picture's out-of-fold scores."""
        members: list[RegionQA] = []

        def answers(known: Tensor, held_out: Tensor) -> Tensor:
            members.append(self.answerer(known))
            return members[-1](self.regions.rows(held_out))

        scores = out_of_fold(folds, answers)
        unsure = self._unsure(scores)
        scores *= (scores < unsure[0]) | (scores > unsure[1])
        tally = Tally.of(scores, self.labels)
        prior = tally.by_mark(written_odds(self.card))
        cases = Cases(scores.sign(), self.labels, tally.table(prior), tally.own_likelihoods(prior))
        table, whole_case = cases.table, fit_whole_case(cases)
        if self.card.unpictured:
            table, whole_case = self._with_unpictured(cases, whole_case, unsure)
        answerer = averaged([self.answerer(folds >= 0, unsure), *members])  # they err in different ways
        return {"own.answerer": answerer, "own.table": table, "own.whole-case": whole_case}, scores

    def _with_unpictured(self, cases: Cases, whole_case: WholeCase, unsure: Tensor) -> tuple[BayesTable, WholeCase]:
        """A trial shows how the answerer treats classes that it never saw, which gives such a class its column."""
        written, pictured = written_odds(self.card), len(self.card.pictured)
        unpictured = torch.arange(written.shape[1]) >= pictured
        hidden = unpictured.index_fill(0, torch.randperm(pictured)[::HIDDEN_EVERY], True)
        strangers = hidden[self.labels]
        answers = self.answerer(~strangers, unsure)(self.regions.rows(strangers)).sign()
        expected = floored(Tally.of(answers, self.labels[strangers]).by_mark(written))
        own = chance_of(answers, expected.T[self.labels[strangers]]).log() * answers.abs()
        trial = Cases(
            cases.answers.index_put([strangers], answers),
            self.labels,
            BayesTable(torch.where(hidden, expected, cases.table.yes)),
            cases.own.index_put([strangers], own),
        )
        allowance = unpictured * fit_allowance(trial, whole_case.share, hidden)
        table = BayesTable(torch.where(unpictured, expected, cases.table.yes))
        return table, WholeCase(whole_case.share, allowance)
