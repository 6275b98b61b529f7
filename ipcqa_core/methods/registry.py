"""The methods, a row each: a querier, an answerer and a classifier."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_core.classifiers.history import History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.errors import ModelError, UsageError
from ipcqa_core.methods.answering import (
    ALL_ATTRIBUTES,
    ATTRIBUTES,
    DOT_PRODUCT,
    FIRST_QA,
    PAPER_QA,
    REGION_QA,
    SPARSE_CODE,
    STANDARD_SCORE,
    Answerer,
)
from ipcqa_core.models.card import MAX_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.base import Observation, Querier, Ranking
from ipcqa_core.queriers.belief import Trust
from ipcqa_core.queriers.evidence import EvidenceQuerier
from ipcqa_core.queriers.first_ip_omp import AnswerStatistics, FirstQuerier
from ipcqa_core.queriers.information import InformationQuerier
from ipcqa_core.queriers.ip_omp import PaperQuerier
from ipcqa_core.queriers.tuned_ip_omp import TunedQuerier
from ipcqa_core.queriers.variational import QuerierNetwork, Relay, VariationalQuerier
from ipcqa_core.support.stored import Network
from ipcqa_core.vision.focus import Features

DEFAULT_METHOD = "ip-omp-conceptqa"
PAPER_METHOD = "ip-omp-conceptqa-paper"
MOST_ROWS = 2 * MAX_LENGTH  # with those that a person adds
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

    def observe(self, model: Model, features: Features) -> Observation:
        scores = self.answerer.scores(model.weights, features)
        belief = self.answerer.belief(model.weights, features, scores)
        return Observation(features.embeddings, scores, self.answerer.binary, belief)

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


def tuned_ip_omp(method: Method, model: Model, seen: Observation) -> Querier:
    worth = required(model.weights.trust, Trust).worth(seen, model.weights.space)
    return TunedQuerier(seen, worth, method.answerer.bayes_table(model))


def _first_ip_omp(method: Method, model: Model, seen: Observation) -> Querier:
    statistics = required(model.weights.answer_statistics, AnswerStatistics)
    worth = statistics.worth(seen, model.weights.space)
    return FirstQuerier(seen, worth, method.answerer.bayes_table(model), statistics, MOST_ROWS)


def ip_omp(method: Method, model: Model, seen: Observation) -> Querier:
    return PaperQuerier(seen, model.weights.space, MOST_ROWS)


def evidence(method: Method, model: Model, seen: Observation) -> Querier:
    trust = required(model.weights.trust or model.weights.answer_statistics, Trust).of(seen, model.weights.space)
    return EvidenceQuerier(seen, trust, method.answerer.bayes_table(model))


def information(method: Method, model: Model, seen: Observation) -> Querier:
    return InformationQuerier(len(seen), method.answerer.bayes_table(model))


def variational(method: Method, model: Model, seen: Observation) -> Querier:
    own = model.weights.methods[method.name]
    return VariationalQuerier(len(seen), required(own.querier, QuerierNetwork), required(own.mlp, Mlp))


def _handing_over(first: Callable[[Method, Model, Observation], Querier]) -> Callable[..., Querier]:
    def relay(method: Method, model: Model, seen: Observation) -> Querier:
        opening = int(required(model.weights.methods[method.name].querier, QuerierNetwork).opening)
        return Relay(first(method, model, seen), variational(method, model, seen), opening)

    return relay


hybrid = _handing_over(ip_omp)


def contributions(method: Method, model: Model, seen: Observation) -> Querier:
    return Ranking(required(method.classifier(model), Bottleneck).contributions(seen.scores))


_BOTH, _LINEAR, _MLP, _TABLE = ("mlp", "logistic"), ("logistic",), ("mlp",), ("table",)
_LOOKS = "Questions are chosen by looking at the picture"
_BLIND = "Each question is chosen from the earlier answers alone, never from the picture"
# fmt: off
_ROWS = (
    Method(DEFAULT_METHOD, "Twenty Questions (default)",
           f"{_LOOKS}, among answers that the model is sure of.", tuned_ip_omp, REGION_QA, _TABLE + _BOTH),
    Method("evidence", "Weighed evidence",
           f"{_LOOKS}: the model forms a belief, then selects the strongest evidence for it.",
           evidence, REGION_QA, _TABLE),
    Method(GAME_METHOD, "Blind guessing (IP)", f"{_BLIND}.", information, REGION_QA, _TABLE),
    Method(PAPER_METHOD, "The paper's recipe",
           f"{_LOOKS}, to rebuild its CLIP embedding.", ip_omp, PAPER_QA, _BOTH),
    Method("ip-omp-sparsecode", "Sparse code only",
           f"{_LOOKS}. The answers are the coefficients, not Yes or No.", ip_omp, SPARSE_CODE, _LINEAR),
    Method("ip-omp-clip", "CLIP scores only",
           f"{_LOOKS}. The answers are CLIP's scores, not Yes or No.", ip_omp, DOT_PRODUCT, _LINEAR),
    Method("vip-conceptqa", "Learnt questions (V-IP)", f"{_BLIND}.", variational, PAPER_QA, _MLP, quick=False),
    Method("vip-clip", "V-IP on CLIP scores",
           f"{_BLIND}. The answers are CLIP's scores, not Yes or No.", variational, STANDARD_SCORE, _MLP, quick=False),
    Method("hybrid", "Hybrid: the paper's recipe, then V-IP",
           f"{_LOOKS} at first, then from the earlier answers alone.", hybrid, PAPER_QA, _MLP, quick=False),
    Method("cbm", "Concept bottleneck",
           "The verdict rests on all attributes at once, whatever the length; the rows are those that count most.",
           contributions, ALL_ATTRIBUTES, _LINEAR, quick=False),
    Method("vip-supervised", "V-IP on labelled attributes", f"{_BLIND}.", variational, ATTRIBUTES, _MLP, quick=False),
)
# fmt: on
METHODS = {method.name: method for method in _ROWS}
# For classes without pictures: only Bayes' rule takes a new row without training.
ROW_METHODS = {row.name: replace(row, classifiers=_TABLE) for row in _ROWS if row.answerer.looks}
# Models from format 1 keep the answerer and the queriers that their classifiers were trained with.
_FIRST_METHODS = METHODS | {
    name: replace(METHODS[name], answerer=FIRST_QA, **changes)
    for name, changes in dict[str, dict[str, Any]](
        {
            DEFAULT_METHOD: {"querier": _first_ip_omp, "classifiers": _BOTH},
            "hybrid": {"querier": _handing_over(_first_ip_omp), "title": "Hybrid: default, then V-IP"},
            **{name: {} for name in ("evidence", GAME_METHOD, "vip-conceptqa")},
        }
    ).items()
}


def methods_of(model: Model) -> list[Method]:
    rows = _FIRST_METHODS if model.weights.first_answerer else ROW_METHODS if model.card.unpictured else METHODS
    return [method for method in rows.values() if method.name in model.card.methods]


def check_complete(model: Model) -> None:
    """A card that was edited or cut is refused on loading, not at some later picture."""
    files, damaged = model.weights.files(), f"The model {model.name} is damaged: model.json"
    if not methods_of(model):
        raise ModelError(f"{damaged} lists no method.")
    for method in methods_of(model):
        roles = [*method.classifiers, *(["querier"] if method.querier in (variational, hybrid) else [])]
        for file in (*method.answerer.needs, *(f"{method.name}.{role}" for role in roles)):
            if file not in files:
                raise ModelError(f"{damaged} has no checksum for {file}.safetensors.")
        if any(len(shares) != method.max_length(model) for shares in model.card.methods[method.name].accuracy.values()):
            raise ModelError(f"{damaged} does not have one accuracy for each length of {method.name}.")


def find_method(model: Model, name: str | None) -> Method:
    """Without a name: the default method, or the first that the model has."""
    offered = methods_of(model)
    for method in offered:
        if name in (None, method.name):
            return method
    raise UsageError(f"The model {model.name} has no method {name}. It has: {', '.join(m.name for m in offered)}.")
