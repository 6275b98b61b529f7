"""The kinds of answer: where a model keeps each one's weights, and what its classifier is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptPredictor, ConceptQA
from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_core.classifiers.history import Encoding, History
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import Weights, required
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.pursuit import sparse_codes
from ipcqa_core.support.stored import Network
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.locator import IN_VIEW
from ipcqa_core.vision.probe import Probe
from ipcqa_core.vision.regions import part_of


@dataclass(frozen=True)
class Answerer:
    scores: Callable[[Weights, Features], Tensor]  # `Observation.scores`
    encoding: Encoding = Encoding.YES_NO
    score_name: str = ""  # what a continuous answer is
    needs: tuple[str, ...] = ()  # the files that it reads
    supervised: ClassVar[bool] = False  # answers the human-labelled attributes, not the question table
    looks: ClassVar[bool] = False  # reads the subject's regions, not CLIP alone
    sequential: ClassVar[bool] = True  # the verdict rests on the steps so far

    @property
    def binary(self) -> bool:
        return self.encoding is Encoding.YES_NO

    def questions(self, model: Model) -> list[str]:
        return model.card.attributes if self.supervised else model.card.questions

    def space(self, model: Model) -> ClipSpace:
        return required(model.weights.attribute_space if self.supervised else model.weights.space, ClipSpace)

    def bayes_table(self, model: Model) -> BayesTable:
        return required(
            model.weights.attribute_bayes_table if self.supervised else model.weights.bayes_table, BayesTable
        )

    def written_odds(self, model: Model) -> Tensor:
        """P(Yes | class) for a person, (Q, C). The attributes have no written table."""
        return self.bayes_table(model).yes if self.supervised else model.written_odds

    def belief(self, weights: Weights, features: Features, scores: Tensor) -> Tensor:
        return weights.recogniser.belief(features.embeddings)

    def place(self, model: Model, features: Features, question: int) -> tuple[str | None, tuple[float, float] | None]:
        """For one picture: the part that a question is about, and where it is if it is in view."""
        return None, None

    def revised_values(self, model: Model, seen: Observation, history: History) -> Tensor | None:
        """If later steps change earlier answers: the answers as they stand at each length, (B, T, T)."""
        return None

    def verdicts(self, model: Model, classifier: Network, seen: Observation, history: History) -> Tensor:
        """Class probabilities after each step, (B, T, C)."""
        judge = required(classifier, Classifier)
        if (values := self.revised_values(model, seen, history)) is None:
            return judge.probabilities(history)
        by_length = (History(history.questions, row).first(n) for n, row in enumerate(values.unbind(dim=1), 1))
        return torch.stack([judge.probabilities(pairs)[:, -1] for pairs in by_length], dim=1)

    def row_weights(
        self, classifier: Network, seen: Observation, history: History, probabilities: Tensor, verdicts: Tensor
    ) -> Tensor | None:
        """If the rows add up: the factor by which each moves each verdict's odds, (B, T), from an even start."""
        if not required(classifier, Classifier).adds_up:
            return None
        shares = F.pad(probabilities.double(), (0, 0, 1, 0), value=1).clamp_min(1e-37)
        own = F.one_hot(verdicts, shares.shape[2])[:, None]
        odds = (shares * own).sum(dim=2) / (shares * (1 - own)).sum(dim=2)  # summed, since 1 - p would round to zero
        return odds[:, 1:] / odds[:, :-1]


class _Looking(Answerer):
    looks = True

    def belief(self, weights: Weights, features: Features, scores: Tensor) -> Tensor:
        probe = required(weights.probe, Probe).belief(features)
        if weights.naming is None:
            return probe
        names, table = weights.recogniser.zero_shot(features.embeddings), required(weights.bayes_table, BayesTable)
        return weights.naming.belief(probe, names, scores, table.yes)

    def place(self, model: Model, features: Features, question: int) -> tuple[str | None, tuple[float, float] | None]:
        region, regions = int(required(model.weights.region_answerer, RegionQA).region[question]), features.regions
        if (part := part_of(region)) is None or regions is None or regions.presence[0, region] < IN_VIEW:
            return part, None
        x, y = regions.points[0, region].tolist()
        return part, (round(x, 4), round(y, 4))


class _Paper(Answerer):
    def bayes_table(self, model: Model) -> BayesTable:
        return model.weights.paper_bayes_table or super().bayes_table(model)  # format 1 has one table for all


class _SparseCode(Answerer):
    def revised_values(self, model: Model, seen: Observation, history: History) -> Tensor:
        return sparse_codes(self.space(model).atoms, seen.embeddings, history.questions)


class _Attributes(Answerer):
    supervised = True


class _AllAttributes(_Attributes):
    sequential = False

    def verdicts(self, model: Model, classifier: Network, seen: Observation, history: History) -> Tensor:
        return classifier(seen.scores).softmax(dim=1)[:, None].expand(-1, history.questions.shape[1], -1)

    def row_weights(
        self, classifier: Network, seen: Observation, history: History, probabilities: Tensor, verdicts: Tensor
    ) -> Tensor:
        contributions = required(classifier, Bottleneck).contributions(seen.scores)
        return contributions.gather(1, history.questions).exp().expand(len(verdicts), -1)


def _region_scores(weights: Weights, features: Features) -> Tensor:
    scores = required(weights.region_answerer, RegionQA)(features.regions)
    return weights.clip_answerer.over(scores, features.embeddings) if weights.clip_answerer else scores


REGION_QA = _Looking(_region_scores, needs=("locator", "probe", "region-answerer", "table", "trust"))
FIRST_QA = Answerer(lambda w, x: required(w.first_answerer, ConceptQA).logits(x.embeddings, w.space), needs=("table",))
PAPER_QA = _Paper(
    lambda w, x: required(w.paper_answerer, ConceptQA).logits(x.embeddings, w.space), needs=("paper-answerer",)
)
DOT_PRODUCT = Answerer(lambda w, x: w.space.dot_products(x.embeddings), Encoding.SCORE, "CLIP score")
SPARSE_CODE = _SparseCode(DOT_PRODUCT.scores, Encoding.SCORE, "coefficient")
STANDARD_SCORE = Answerer(
    lambda w, x: w.space.standard_scores(x.embeddings), Encoding.SCORE_AND_ASKED, "standardised CLIP score"
)
ATTRIBUTES = _Attributes(
    lambda w, x: required(w.attribute_predictor, ConceptPredictor)(w.space.whitened(x.embeddings)),
    needs=("attribute-space", "attribute-predictor", "attribute-table"),
)
ALL_ATTRIBUTES = _AllAttributes(lambda w, x: ATTRIBUTES.scores(w, x).sigmoid(), Encoding.SCORE, "probability")


def main_answerer(weights: Weights) -> Answerer:
    """The best that a model has for the questions of its table."""
    return REGION_QA if weights.region_answerer else FIRST_QA if weights.first_answerer else PAPER_QA
