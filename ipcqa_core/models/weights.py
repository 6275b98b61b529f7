"""Everything trained in a model, and the name of the file that holds each piece."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from ipcqa_core.answerers.clip_qa import ClipQA
from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptPredictor, ConceptQA
from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_core.classifiers.networks import Logistic, Mlp
from ipcqa_core.errors import ModelError
from ipcqa_core.queriers.belief import Trust
from ipcqa_core.queriers.first_ip_omp import AnswerStatistics
from ipcqa_core.queriers.naming import Naming
from ipcqa_core.queriers.variational import QuerierNetwork
from ipcqa_core.support.stored import Network, Stored
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.probe import Probe
from ipcqa_core.vision.recogniser import Recogniser

T = TypeVar("T")
SHARED: dict[str, tuple[str, type[Stored]]] = {  # file -> field of `Weights`, and kind
    "space": ("space", ClipSpace),
    "recogniser": ("recogniser", Recogniser),
    "locator": ("locator", Locator),
    "probe": ("probe", Probe),
    "region-answerer": ("region_answerer", RegionQA),
    "clip-answerer": ("clip_answerer", ClipQA),
    "naming": ("naming", Naming),
    "trust": ("trust", Trust),
    "answerer": ("first_answerer", ConceptQA),
    "table": ("bayes_table", BayesTable),
    "guide": ("answer_statistics", AnswerStatistics),
    "paper-answerer": ("paper_answerer", ConceptQA),
    "paper-table": ("paper_bayes_table", BayesTable),
    "attribute-space": ("attribute_space", ClipSpace),
    "attribute-predictor": ("attribute_predictor", ConceptPredictor),
    "attribute-table": ("attribute_bayes_table", BayesTable),
}
# A method's own files are named METHOD.ROLE.
ROLES: dict[str, type[Network]] = {"mlp": Mlp, "logistic": Logistic, "table": BayesTable, "querier": QuerierNetwork}


def kind_of(file: str) -> type[Stored]:
    if file in SHARED:
        return SHARED[file][1]
    return Bottleneck if file == "cbm.logistic" else ROLES[file.rpartition(".")[2]]


def required(weights: object, kind: type[T]) -> T:
    if not isinstance(weights, kind):
        raise ModelError(f"The model is damaged: it lacks the weights of its {kind.__name__}.")
    return weights


@dataclass(frozen=True)
class MethodWeights:
    mlp: Mlp | None = None
    logistic: Logistic | Bottleneck | None = None
    table: BayesTable | None = None
    querier: QuerierNetwork | None = None


@dataclass(frozen=True)
class Weights:
    space: ClipSpace
    recogniser: Recogniser
    # Our methods'
    locator: Locator | None = None
    probe: Probe | None = None
    region_answerer: RegionQA | None = None
    bayes_table: BayesTable | None = None
    trust: Trust | None = None
    # With classes that have no pictures
    clip_answerer: ClipQA | None = None
    naming: Naming | None = None
    # Models from format 1 have these instead of the locator, probe, region answerer and trust
    first_answerer: ConceptQA | None = None
    answer_statistics: AnswerStatistics | None = None
    # The paper's methods'
    paper_answerer: ConceptQA | None = None
    paper_bayes_table: BayesTable | None = None
    attribute_space: ClipSpace | None = None
    attribute_predictor: ConceptPredictor | None = None
    attribute_bayes_table: BayesTable | None = None
    methods: Mapping[str, MethodWeights] = field(default_factory=dict)

    def files(self) -> dict[str, Stored]:
        named = {file: getattr(self, name) for file, (name, _) in SHARED.items()}
        named |= {f"{method}.{role}": getattr(own, role) for method, own in self.methods.items() for role in ROLES}
        return {file: weights for file, weights in sorted(named.items()) if weights is not None}

    @classmethod
    def from_files(cls, files: Mapping[str, Any], methods: Iterable[str]) -> Self:
        own = {name: MethodWeights(**{role: files.get(f"{name}.{role}") for role in ROLES}) for name in methods}
        return cls(**{name: files[file] for file, (name, _) in SHARED.items() if file in files}, methods=own)
