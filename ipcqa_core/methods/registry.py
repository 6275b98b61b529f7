"""The methods, a row each: a querier, an answerer and a classifier."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_core.classifiers.history import History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.answering import (
    ALL_ATTRIBUTES,
    ATTRIBUTES,
    CONCEPT_QA,
    DOT_PRODUCT,
    PAPER_QA,
    SPARSE_CODE,
    STANDARD_SCORE,
    Answerer,
)
from ipcqa_core.models.card import MAX_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.base import Observation, Querier, Ranking
from ipcqa_core.queriers.evidence import EvidenceQuerier
from ipcqa_core.queriers.information import InformationQuerier
from ipcqa_core.queriers.ip_omp import PaperQuerier
from ipcqa_core.queriers.tuned_ip_omp import TunedQuerier
from ipcqa_core.queriers.variational import QuerierNetwork, Relay, VariationalQuerier
from ipcqa_core.support.stored import Network

DEFAULT_METHOD = "ip-omp-conceptqa"
GAME_METHOD = "ip"
CLASSIFIER_TITLES = {"mlp": "Neural network (MLP)", "logistic": "Logistic regression", "table": "Bayes' rule"}


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    summary: str
    querier: Callable[["Method", Model, Observation], Querier]
    answerer: Answerer
    classifiers: tuple[str, ...]  # the first is the default
    quick: bool = True  # fitted unless the user names methods

    def max_length(self, model: Model) -> int:
        return min(MAX_LENGTH, len(self.answerer.questions(model)))

    def observe(self, model: Model, embeddings: Tensor) -> Observation:
        recogniser, scores = model.weights.recogniser, self.answerer.scores(model.weights, embeddings)
        strangeness = recogniser.strangeness(embeddings)
        return Observation(
            embeddings, scores, self.answerer.binary, recogniser.belief(embeddings, strangeness), strangeness
        )

    def classifier_name(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.classifiers:
            raise UsageError(
                f"The method {self.name} has no classifier {wanted}. It has: {', '.join(self.classifiers)}."
            )
        return wanted or self.classifiers[0]

    def classifier(self, model: Model, name: str | None = None) -> Network:
        return required(getattr(model.weights.methods[self.name], self.classifier_name(name)), Network)

    def verdicts(self, model: Model, classifier: str | None, seen: Observation, history: History) -> Tensor:
        """Class probabilities after each step, (B, T, C)."""
        return self.answerer.verdicts(model, self.classifier(model, classifier), seen, history)


def _trust(model: Model, seen: Observation) -> Tensor:
    return model.weights.answer_statistics.trust(seen, model.weights.space, model.written_odds)


def tuned_ip_omp(method: Method, model: Model, seen: Observation) -> Querier:
    return TunedQuerier(
        seen, _trust(model, seen), model.weights.bayes_table, model.weights.answer_statistics, MAX_LENGTH
    )


def ip_omp(method: Method, model: Model, seen: Observation) -> Querier:
    return PaperQuerier(seen, model.weights.space, MAX_LENGTH)


def evidence(method: Method, model: Model, seen: Observation) -> Querier:
    return EvidenceQuerier(seen, _trust(model, seen), model.weights.bayes_table)


def information(method: Method, model: Model, seen: Observation) -> Querier:
    return InformationQuerier(len(seen), model.weights.bayes_table)


def variational(method: Method, model: Model, seen: Observation) -> Querier:
    own = model.weights.methods[method.name]
    return VariationalQuerier(len(seen), required(own.querier, QuerierNetwork), required(own.mlp, Mlp))


def hybrid(method: Method, model: Model, seen: Observation) -> Querier:
    opening = int(required(model.weights.methods[method.name].querier, QuerierNetwork).opening)
    return Relay(tuned_ip_omp(method, model, seen), variational(method, model, seen), opening)


def contributions(method: Method, model: Model, seen: Observation) -> Querier:
    return Ranking(required(method.classifier(model), Bottleneck).contributions(seen.scores))


_BOTH, _LINEAR, _MLP, _TABLE = ("mlp", "logistic"), ("logistic",), ("mlp",), ("table",)
_LOOKS = "Questions are chosen by looking at the picture"
_BLIND = "Each question is chosen from the earlier answers alone, never from the picture"
# fmt: off
_ROWS = (
    Method(DEFAULT_METHOD, "Twenty Questions (default)",
           f"{_LOOKS}, among answers that the model is sure of.", tuned_ip_omp, CONCEPT_QA, _BOTH),
    Method("evidence", "Weighed evidence",
           f"{_LOOKS}: the model forms a belief, then selects the strongest evidence for it.",
           evidence, CONCEPT_QA, _TABLE),
    Method(GAME_METHOD, "Blind guessing (IP)", f"{_BLIND}.", information, CONCEPT_QA, _TABLE),
    Method("ip-omp-conceptqa-paper", "The paper's recipe",
           f"{_LOOKS}, to rebuild its CLIP embedding.", ip_omp, PAPER_QA, _BOTH),
    Method("ip-omp-sparsecode", "Sparse code only",
           f"{_LOOKS}. The answers are the coefficients, not Yes or No.", ip_omp, SPARSE_CODE, _LINEAR),
    Method("ip-omp-clip", "CLIP scores only",
           f"{_LOOKS}. The answers are CLIP's scores, not Yes or No.", ip_omp, DOT_PRODUCT, _LINEAR),
    Method("vip-conceptqa", "Learnt questions (V-IP)", f"{_BLIND}.", variational, CONCEPT_QA, _MLP, quick=False),
    Method("vip-clip", "V-IP on CLIP scores",
           f"{_BLIND}. The answers are CLIP's scores, not Yes or No.", variational, STANDARD_SCORE, _MLP, quick=False),
    Method("hybrid", "Hybrid: default, then V-IP",
           f"{_LOOKS} at first, then from the earlier answers alone.", hybrid, CONCEPT_QA, _MLP, quick=False),
    Method("cbm", "Concept bottleneck",
           "The verdict rests on all attributes at once, whatever the length; the rows are those that count most.",
           contributions, ALL_ATTRIBUTES, _LINEAR, quick=False),
    Method("vip-supervised", "V-IP on labelled attributes", f"{_BLIND}.", variational, ATTRIBUTES, _MLP, quick=False),
)
# fmt: on
METHODS = {method.name: method for method in _ROWS}


def methods_of(model: Model) -> list[Method]:
    return [method for method in METHODS.values() if method.name in model.card.methods]


def find_method(model: Model, name: str | None) -> Method:
    """Without a name: the default method, or the first that the model has."""
    offered = methods_of(model)
    for method in offered:
        if name in (None, method.name):
            return method
    raise UsageError(f"The model {model.name} has no method {name}. It has: {', '.join(m.name for m in offered)}.")
