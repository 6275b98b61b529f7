"""The migration from format 1, which named a network's tensors in its own way."""

from ipcqa_core.answerers.concept_qa import ConceptPredictor, ConceptQA
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.queriers.variational import QuerierNetwork
from ipcqa_core.support.stored import Stored, Tensors

_LAYERS: dict[type[Stored], dict[str, str]] = {
    ConceptQA: {
        "picture_in": "picture.0",
        "picture_out": "picture.2",
        "question_in": "question.0",
        "question_out": "question.2",
    },
    ConceptPredictor: {"hidden": "picture.0", "out": "picture.2"},
    Mlp: {"out": "head.1"},
    QuerierNetwork: {"posterior_in": "layers.0", "out": "layers.2"},
}


def renamed(kind: type[Stored], stored: Tensors) -> Tensors:
    names = {"bias": "layers.0.bias"} if kind is QuerierNetwork else {}
    for old, new in _LAYERS.get(kind, {}).items():
        names |= {old: f"{new}.weight", f"{old}_bias": f"{new}.bias"}
    return {names.get(name, name): tensor for name, tensor in stored.items()}
