"""The methods, a row each: a querier, an answerer and a classifier."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from ipcqa_core.classifiers.base import uncalibrated
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_core.classifiers.history import History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.errors import ModelError, UsageError
from ipcqa_core.methods.answering import (
    ALL_ATTRIBUTES,
    ATTRIBUTES,
    DOT_PRODUCT,
    OWN_QA,
    PAPER_QA,
    SPARSE_CODE,
    STANDARD_SCORE,
    Answerer,
)
from ipcqa_core.models.card import MAX_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.answer_pursuit import AnswerPursuit
from ipcqa_core.queriers.base import Observation, Querier, Ranking
from ipcqa_core.queriers.information import InformationQuerier
from ipcqa_core.queriers.ip_omp import PaperQuerier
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
        belief = self.answerer.belief(model, features, scores)
        return Observation(features.embeddings, scores, self.answerer.binary, belief)

    def classifier_name(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.classifiers:
            raise UsageError(
                f"The method {self.name} has no classifier {wanted}. It has: {', '.join(self.classifiers)}."
            )
        return wanted or self.classifiers[0]

    def classifier(self, model: Model, name: str | None = None) -> Network:
        if (name := self.classifier_name(name)) != "table":
            return model.weights.of(f"{self.name}.{name}", Network)
        return BayesTable(self.answerer.bayes_table(model).yes, uncalibrated(model.card.methods[self.name].temperature))

    def verdicts(self, model: Model, classifier: str | None, seen: Observation, history: History) -> Tensor:
        """Class probabilities after each step, (B, T, C)."""
        return self.answerer.verdicts(model, self.classifier(model, classifier), seen, history)


def summing_up(model: Model, answers: Tensor) -> Querier:
    """The default querier. The answers, (B, Q), are all that it is given."""
    return AnswerPursuit(model.dictionary, answers, OWN_QA.whole_case(model, answers), MOST_ROWS)


def answers_first(method: Method, model: Model, seen: Observation) -> Querier:
    return summing_up(model, seen.answers)


def hunch_first(method: Method, model: Model, seen: Observation) -> Querier:
    return AnswerPursuit(model.dictionary, seen.answers, seen.belief, MOST_ROWS)


def ip_omp(method: Method, model: Model, seen: Observation) -> Querier:
    return PaperQuerier(seen, model.weights.space, MOST_ROWS)


def information(method: Method, model: Model, seen: Observation) -> Querier:
    return InformationQuerier(len(seen), method.answerer.bayes_table(model))


def variational(method: Method, model: Model, seen: Observation) -> Querier:
    network, classifier = model.weights.of(f"{method.name}.querier", QuerierNetwork), method.classifier(model, "mlp")
    return VariationalQuerier(len(seen), network, required(classifier, Mlp))


def hybrid(method: Method, model: Model, seen: Observation) -> Querier:
    opening = int(model.weights.of(f"{method.name}.querier", QuerierNetwork).opening)
    return Relay(ip_omp(method, model, seen), variational(method, model, seen), opening)


def contributions(method: Method, model: Model, seen: Observation) -> Querier:
    return Ranking(required(method.classifier(model), Bottleneck).contributions(seen.scores))


_BOTH, _LINEAR, _MLP, _TABLE = ("mlp", "logistic"), ("logistic",), ("mlp",), ("table",)
_LOOKS = "Questions are chosen by looking at the picture"
_BLIND = "Each question is chosen from the earlier answers alone, never from the picture"
# fmt: off
_ROWS = (
    Method(DEFAULT_METHOD, "Twenty Questions (default)",
           "Every question is answered first. The rows are the few answers that best sum up all of them.",
           answers_first, OWN_QA, _TABLE + _BOTH),
    Method("evidence", "Arguing for a hunch",
           "A black box names the class first, and the rows are the answers that best argue for it.",
           hunch_first, OWN_QA, _TABLE),
    Method(GAME_METHOD, "Blind guessing (IP)", f"{_BLIND}.", information, OWN_QA, _TABLE),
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


def methods_of(model: Model) -> list[Method]:
    return [
        replace(row, classifiers=tuple(record.classifiers), answerer=OWN_QA if record.own_answerer else row.answerer)
        for row in _ROWS
        if (record := model.card.methods.get(row.name))
    ]


def check_complete(model: Model) -> None:
    """A card that was edited or cut is refused on loading, not at some later picture."""
    files, damaged = model.weights.files, f"The model {model.name} is damaged: model.json"
    if not methods_of(model):
        raise ModelError(f"{damaged} lists no method.")
    for method in methods_of(model):
        if not method.classifiers or not set(method.classifiers) <= set(METHODS[method.name].classifiers):
            raise ModelError(f"{damaged} does not name the classifiers of {method.name}.")
        roles = {*method.classifiers, *["querier"] * (method.querier in (variational, hybrid))} - {"table"}
        for file in (*method.answerer.files(model), *(f"{method.name}.{role}" for role in roles)):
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
