"""Opens model folders of formats 1 and 2 as today's. They keep their classes, tables, answerers and methods."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from ipcqa_core.answerers.concept_qa import ConceptPredictor, ConceptQA
from ipcqa_core.answerers.region_qa import RegionAnswerer
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_core.models.card import Card
from ipcqa_core.models.weights import kind_of
from ipcqa_core.queriers.variational import QuerierNetwork
from ipcqa_core.support.stored import Stored, Tensors
from ipcqa_core.vision.anatomy import Anatomy, Region
from ipcqa_core.vision.colours import BINS
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.regions import Regions

_DEFAULT = "ip-omp-conceptqa"
_FILES = {
    "answerer": "own.answerer",
    "region-answerer": "own.answerer",
    "table": "own.table",
    "paper-answerer": "paper.answerer",
    "paper-table": "paper.table",
    "attribute-predictor": "attributes.answerer",
    "attribute-space": "attributes.space",
    "attribute-table": "attributes.table",
}
_DROPPED = {"guide", "trust", "naming", "clip-answerer"}
_FIRST_LAYERS: dict[type[Stored], dict[str, str]] = {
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
_HEAD, _BODY = ("bill", "eye", "forehead", "crown", "nape", "throat"), ("breast", "belly", "back", "wing")
_PARTS = (*_HEAD, *_BODY, "tail", "legs")
_WIDE = Region("subject", _PARTS), Region("body", _BODY, least_parts=2), Region("head", _HEAD, "crown")
_BIRD = Anatomy(_PARTS, (*_WIDE, *(Region(part, (part,), part) for part in _PARTS)), _HEAD, "eye")
# Nothing is left to fit these on. The share is between those fitted for the shipped models.
_SHARE, _SPECIES_MARGIN, _TEMPERATURE_AT = 0.3, -1.1, 10


class LinearQA(RegionAnswerer):
    """Format 2's: a linear head for each question. A colour also needs a witness that reads only the histogram."""

    witnessed: Tensor  # (Q,)

    def __init__(self, questions: int) -> None:
        super().__init__(questions)
        self.head, self.witness = nn.Linear(TOKEN_WIDTH + BINS, questions), nn.Linear(BINS, questions)
        self.register_buffer("witnessed", torch.zeros(questions))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int]:
        return (len(stored["region"]),)

    def forward(self, regions: Regions) -> Tensor:
        lacking = self.lacks_hue(regions) & self.in_view(regions)
        scores = super().forward(regions)
        return torch.where(lacking, scores.clamp_max(-1), scores)  # it said No to a hue without pixels

    def logits(self, inputs: Tensor) -> Tensor:
        tokens, colours = inputs.split([TOKEN_WIDTH, BINS], dim=-1)
        head = self.own(self.head(torch.cat([tokens, 0.7 * colours], dim=-1)))
        return torch.where(self.witnessed > 0, head.minimum(self.own(self.witness(colours))), head)


def migrated(card: Card, files: Mapping[str, Tensors]) -> tuple[Card, dict[str, Stored]]:
    return _card(card, files), _weights(card, files)


def _weights(card: Card, files: Mapping[str, Tensors]) -> dict[str, Stored]:
    weights: dict[str, Stored] = {}
    for old, stored in files.items():
        if old in _DROPPED or old.endswith(".table"):  # a method's table was the shared one, with its temperatures
            continue
        kind = {"answerer": ConceptQA, "region-answerer": LinearQA}.get(old) or kind_of(_FILES.get(old, old))
        if kind is LinearQA:
            stored = {**stored, "least_presence": torch.tensor(0.4), "unsure": torch.zeros(2)}
        if old == "probe" and "naming" in files:
            stored = {**stored, "centres": files["naming"]["centres"]}
        weights[_FILES.get(old, old)] = kind.restore(_renamed(kind, stored) if card.format_version == 1 else stored)
    if "own.table" in weights:
        weights["own.whole-case"] = WholeCase(torch.full((len(card.questions),), _SHARE), torch.zeros(len(card.labels)))
        weights.setdefault("paper.table", weights["own.table"])  # format 1 had one for both
    return weights


def _renamed(kind: type[Stored], stored: Tensors) -> Tensors:
    names = {"bias": "layers.0.bias"} if kind is QuerierNetwork else {}
    for old, new in _FIRST_LAYERS.get(kind, {}).items():
        names |= {old: f"{new}.weight", f"{old}_bias": f"{new}.bias"}
    return {names.get(name, name): tensor for name, tensor in stored.items()}


def _card(card: Card, files: Mapping[str, Tensors]) -> Card:
    card, first = card.model_copy(deep=True), "answerer" in files
    card.untested = card.class_ids[len(card.pictured) :]
    if card.is_of_birds and "locator" in files:
        card.anatomy = _BIRD
    if "naming" in files:
        card.limits = replace(card.limits, species_margin=_SPECIES_MARGIN)
    changed = {_DEFAULT, "evidence", *["hybrid"] * first, *["ip"] * ("clip-answerer" in files)}
    for name, record in card.methods.items():
        has = {role for role in ("table", "mlp", "logistic") if f"{name}.{role}" in files} | record.accuracy.keys()
        record.classifiers = [c for c in ("table", "mlp", "logistic") if c in has or (c, name) == ("table", _DEFAULT)]
        record.own_answerer = first and name in ("vip-conceptqa", "hybrid")
        if name == "ip":
            record.temperature = float(files["ip.table"]["calibration"][: _TEMPERATURE_AT + 1][-1, 0])
        if name in changed:
            record.accuracy = {}
    return card
