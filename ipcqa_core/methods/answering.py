"""The kinds of answer: where a model keeps each one's weights, and what its classifier is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptPredictor, ConceptQA
from ipcqa_core.answerers.region_qa import RegionAnswerer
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
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.probe import Probe
from ipcqa_core.vision.regions import point_of


@dataclass(frozen=True)
class Answerer:
    owner: str  # of its weights; empty if it has none
    scores: Callable[[Weights, Features], Tensor]  # `Observation.scores`
    encoding: Encoding = Encoding.YES_NO
    score_name: str = ""  # what a continuous answer is
    supervised: ClassVar[bool] = False  # answers the human-labelled attributes, not the question table
    looks: ClassVar[bool] = False  # ours, which reads the subject's regions and has a whole case
    sequential: ClassVar[bool] = True  # the verdict rests on the steps so far

    @property
    def binary(self) -> bool:
        return self.encoding is Encoding.YES_NO

    def questions(self, model: Model) -> list[str]:
        return model.card.attributes if self.supervised else model.card.questions

    def files(self, model: Model) -> list[str]:
        """Those that it cannot do without."""
        roles = ["answerer", "table", *["space"] * self.supervised, *["whole-case"] * self.looks] if self.owner else []
        reads_regions = self.looks and isinstance(model.weights.files.get("own.answerer"), RegionAnswerer)
        return [*(f"{self.owner}.{role}" for role in roles), *["locator", "probe"] * reads_regions]

    def space(self, model: Model) -> ClipSpace:
        return model.weights.of("attributes.space" if self.supervised else "space", ClipSpace)

    def bayes_table(self, model: Model) -> BayesTable:
        return model.weights.of(f"{self.owner}.table", BayesTable)

    def written_odds(self, model: Model) -> Tensor:
        """P(Yes | class) for a person, (Q, C). The attributes have no written table."""
        return self.bayes_table(model).yes if self.supervised else model.written_odds

    def belief(self, model: Model, features: Features, scores: Tensor) -> Tensor:
        return model.weights.recogniser.belief(features.embeddings)

    def whole_case(self, model: Model, answers: Tensor) -> Tensor | None:
        """The class logits of all the answers, (B, C)."""
        return None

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


class _Own(Answerer):
    looks = True

    def belief(self, model: Model, features: Features, scores: Tensor) -> Tensor:
        """The probe cannot know a class without pictures, which therefore keeps its share of the whole case."""
        if "probe" not in model.weights.files:
            return super().belief(model, features, scores)
        probe = model.weights.of("probe", Probe).belief(features)
        pictured, others = self.whole_case(model, scores.sign()).tensor_split([probe.shape[1]], dim=1)
        return torch.cat([pictured.logsumexp(dim=1, keepdim=True) + probe.log_softmax(dim=1), others], dim=1)

    def whole_case(self, model: Model, answers: Tensor) -> Tensor:
        return model.dictionary.whole_case.logits(model.dictionary.table, answers)

    def place(self, model: Model, features: Features, question: int) -> tuple[str | None, tuple[float, float] | None]:
        if not model.card.anatomy.parts or features.regions is None:
            return None, None
        region = int(model.weights.of("own.answerer", RegionAnswerer).region[question])
        part = model.card.anatomy.regions[region].pin
        return part, point_of(features.regions, region, model.weights.of("locator", Locator)) if part else None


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


def _own_scores(weights: Weights, features: Features) -> Tensor:
    answerer = weights.of("own.answerer", Network)  # format 1's reads CLIP
    return (
        answerer.logits(features.embeddings, weights.space)
        if isinstance(answerer, ConceptQA)
        else answerer(features.regions)
    )


OWN_QA = _Own("own", _own_scores)
PAPER_QA = Answerer("paper", lambda w, x: w.of("paper.answerer", ConceptQA).logits(x.embeddings, w.space))
DOT_PRODUCT = Answerer("", lambda w, x: w.space.dot_products(x.embeddings), Encoding.SCORE, "CLIP score")
SPARSE_CODE = _SparseCode("", DOT_PRODUCT.scores, Encoding.SCORE, "coefficient")
STANDARD_SCORE = Answerer(
    "", lambda w, x: w.space.standard_scores(x.embeddings), Encoding.SCORE_AND_ASKED, "standardised CLIP score"
)
ATTRIBUTES = _Attributes(
    "attributes", lambda w, x: w.of("attributes.answerer", ConceptPredictor)(w.space.whitened(x.embeddings))
)
ALL_ATTRIBUTES = _AllAttributes(
    "attributes", lambda w, x: ATTRIBUTES.scores(w, x).sigmoid(), Encoding.SCORE, "probability"
)


def main_answerer(weights: Weights) -> Answerer:
    """The best that a model has for the questions of its table."""
    return OWN_QA if "own.answerer" in weights.files else PAPER_QA
