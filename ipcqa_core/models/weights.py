"""Everything trained in a model, by the name of its file.

`space`, `recogniser`, `locator` and `probe` serve the whole model. The others are named OWNER.ROLE, and belong to an
answerer (`own`, `paper`, `attributes`) or to a method.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptPredictor, ConceptQA
from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_core.classifiers.networks import Logistic, Mlp
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_core.errors import ModelError
from ipcqa_core.queriers.variational import QuerierNetwork
from ipcqa_core.support.stored import Stored
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.probe import Probe
from ipcqa_core.vision.recogniser import Recogniser

T = TypeVar("T")

KINDS: dict[str, type[Stored]] = {  # by name, or else by role
    "space": ClipSpace,
    "recogniser": Recogniser,
    "locator": Locator,
    "probe": Probe,
    "own.answerer": RegionQA,
    "paper.answerer": ConceptQA,
    "attributes.answerer": ConceptPredictor,
    "table": BayesTable,
    "whole-case": WholeCase,
    "querier": QuerierNetwork,
    "mlp": Mlp,
    "logistic": Logistic,
    "cbm.logistic": Bottleneck,
}


def kind_of(name: str) -> type[Stored]:
    return KINDS.get(name) or KINDS[name.rpartition(".")[2]]


def required(piece: object, kind: type[T]) -> T:
    if not isinstance(piece, kind):
        raise ModelError(f"The model is damaged: it lacks the weights of its {kind.__name__}.")
    return piece


@dataclass(frozen=True)
class Weights:
    files: Mapping[str, Stored]

    def of(self, name: str, kind: type[T]) -> T:
        return required(self.files.get(name), kind)

    @property
    def space(self) -> ClipSpace:
        return self.of("space", ClipSpace)

    @property
    def recogniser(self) -> Recogniser:
        return self.of("recogniser", Recogniser)

    @property
    def locator(self) -> Locator | None:
        """None in a model that reads CLIP alone."""
        return self.of("locator", Locator) if "locator" in self.files else None
