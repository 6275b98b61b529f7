"""The table of methods. Each is a querier, an answerer and a classifier; everything else reads this table."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from ipcqa_core.answerers import ClipSpace, ConceptPredictor, ConceptQA
from ipcqa_core.blind_queriers import InformationQuerier, QuerierNetwork, Relay, VariationalQuerier
from ipcqa_core.card import MAX_LENGTH
from ipcqa_core.classifiers import BayesTable, Classifier, Logistic, Mlp
from ipcqa_core.errors import UsageError
from ipcqa_core.interview import Querier, Reading
from ipcqa_core.model import Model
from ipcqa_core.queriers import EvidenceQuerier, Guide, GuidedQuerier, PaperQuerier
from ipcqa_core.recogniser import Recogniser

DEFAULT_METHOD = "ip-omp-conceptqa"
GAME_METHOD = "ip"
CLASSIFIERS: dict[str, type[Classifier]] = {"mlp": Mlp, "logistic": Logistic, "table": BayesTable}
CLASSIFIER_TITLES = {"mlp": "Neural network (MLP)", "logistic": "Logistic regression", "table": "Bayes' rule"}


@dataclass(frozen=True)
class Answerer:
    scores: Callable[[Model, Tensor], Tensor]  # (B, D) embeddings to `Reading.scores`
    score_name: str = ""  # what a continuous answer is; empty for Yes or No
    supervised: bool = False  # answers the human-labelled attributes, not the question table

    @property
    def binary(self) -> bool:
        return not self.score_name

    def part_name(self, name: str) -> str:
        return f"attribute-{name}" if self.supervised else name


def _space(model: Model) -> ClipSpace:
    return model.part("space", ClipSpace)


def _attribute_logits(model: Model, embeddings: Tensor) -> Tensor:
    return model.part("attribute-predictor", ConceptPredictor).logits(_space(model).whitened(embeddings))


CONCEPT_QA = Answerer(lambda model, x: model.part("answerer", ConceptQA).logits(x, _space(model)))
PAPER_QA = Answerer(lambda model, x: model.part("paper-answerer", ConceptQA).logits(x, _space(model)))
DOT_PRODUCT = Answerer(lambda model, x: _space(model).dot_products(x), "CLIP score")
SPARSE_CODE = Answerer(DOT_PRODUCT.scores, "coefficient")  # `playing` replaces the scores at each length
STANDARD_SCORE = Answerer(lambda model, x: _space(model).standard_scores(x), "standardised CLIP score")
ATTRIBUTES = Answerer(_attribute_logits, supervised=True)
ATTRIBUTE_ODDS = Answerer(lambda model, x: _attribute_logits(model, x).sigmoid(), "probability", supervised=True)


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    summary: str
    querier: Callable[["Method", Model, Reading], Querier] | None  # None: all questions at once
    answerer: Answerer
    classifiers: tuple[str, ...]  # the first is the default
    quick: bool = True  # fitted unless the user names methods

    def questions(self, model: Model) -> list[str]:
        return model.card.attributes if self.answerer.supervised else model.card.questions

    def max_length(self, model: Model) -> int:
        return min(MAX_LENGTH, len(self.questions(model)))

    def space(self, model: Model) -> ClipSpace:
        return model.part(self.answerer.part_name("space"), ClipSpace)

    def table(self, model: Model) -> BayesTable:
        return model.part(self.answerer.part_name("table"), BayesTable)

    def read(self, model: Model, embeddings: Tensor) -> Reading:
        recogniser, scores = model.part("recogniser", Recogniser), self.answerer.scores(model, embeddings)
        strangeness = recogniser.strangeness(embeddings)
        return Reading(
            embeddings, scores, self.answerer.binary, recogniser.belief(embeddings, strangeness), strangeness
        )

    def classifier_name(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.classifiers:
            raise UsageError(
                f"The method {self.name} has no classifier {wanted}. It has: {', '.join(self.classifiers)}."
            )
        return wanted or self.classifiers[0]

    def classifier(self, model: Model, name: str | None = None) -> Classifier:
        name = self.classifier_name(name)
        return model.part(f"{self.name}.{name}", CLASSIFIERS[name])


def _trust(model: Model, reading: Reading) -> Tensor:
    return model.part("guide", Guide).trust(reading, _space(model), model.written_odds)


def _guided(method: Method, model: Model, reading: Reading) -> Querier:
    return GuidedQuerier(reading, _trust(model, reading), method.table(model), model.part("guide", Guide), MAX_LENGTH)


def _paper(method: Method, model: Model, reading: Reading) -> Querier:
    return PaperQuerier(reading, _space(model), MAX_LENGTH)


def _evidence(method: Method, model: Model, reading: Reading) -> Querier:
    return EvidenceQuerier(reading, _trust(model, reading), method.table(model))


def _information(method: Method, model: Model, reading: Reading) -> Querier:
    return InformationQuerier(len(reading), model.part("ip.table", BayesTable))


def _variational(method: Method, model: Model, reading: Reading) -> Querier:
    network, classifier = model.part(f"{method.name}.querier", QuerierNetwork), model.part(f"{method.name}.mlp", Mlp)
    return VariationalQuerier(len(reading), network, classifier)


def _hybrid(method: Method, model: Model, reading: Reading) -> Querier:
    opening = int(model.part(f"{method.name}.querier", QuerierNetwork).opening)
    return Relay(_guided(method, model, reading), _variational(method, model, reading), opening)


_BOTH, _LINEAR, _MLP, _TABLE = ("mlp", "logistic"), ("logistic",), ("mlp",), ("table",)
_LOOKS = "Questions are chosen by looking at the picture"
_BLIND = "Each question is chosen from the earlier answers alone, never from the picture"
# fmt: off
_ROWS = (
    Method(DEFAULT_METHOD, "Twenty Questions (default)",
           f"{_LOOKS}, among answers that the model is sure of.", _guided, CONCEPT_QA, _BOTH),
    Method("evidence", "Weighed evidence",
           f"{_LOOKS}: the model forms a belief, then selects the strongest evidence for it.",
           _evidence, CONCEPT_QA, _TABLE),
    Method(GAME_METHOD, "Blind guessing (IP)", f"{_BLIND}.", _information, CONCEPT_QA, _TABLE),
    Method("ip-omp-conceptqa-paper", "The paper's recipe",
           f"{_LOOKS}, to rebuild its CLIP embedding.", _paper, PAPER_QA, _BOTH),
    Method("ip-omp-sparsecode", "Sparse code only",
           f"{_LOOKS}. The answers are the coefficients, not Yes or No.", _paper, SPARSE_CODE, _LINEAR),
    Method("ip-omp-clip", "CLIP scores only",
           f"{_LOOKS}. The answers are CLIP's scores, not Yes or No.", _paper, DOT_PRODUCT, _LINEAR),
    Method("vip-conceptqa", "Learnt questions (V-IP)", f"{_BLIND}.", _variational, CONCEPT_QA, _MLP, quick=False),
    Method("vip-clip", "V-IP on CLIP scores",
           f"{_BLIND}. The answers are CLIP's scores, not Yes or No.", _variational, STANDARD_SCORE, _MLP, quick=False),
    Method("hybrid", "Hybrid: default, then V-IP",
           f"{_LOOKS} at first, then from the earlier answers alone.", _hybrid, CONCEPT_QA, _MLP, quick=False),
    Method("cbm", "Concept bottleneck",
           "The verdict rests on all attributes at once, whatever the length; the rows are those that count most.",
           None, ATTRIBUTE_ODDS, _LINEAR, quick=False),
    Method("vip-supervised", "V-IP on labelled attributes", f"{_BLIND}.", _variational, ATTRIBUTES, _MLP, quick=False),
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
