"""Trials that fit the default method anew, on a part of a shipped model's training pictures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.methods.answering import OWN_QA
from ipcqa_core.methods.registry import summing_up
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import Weights, required
from ipcqa_core.queriers.base import ask_questions
from ipcqa_core.vision.backbone import shared_backbone
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.regions import Regions
from ipcqa_train.data.encoding import encode
from ipcqa_train.data.folders import Item
from ipcqa_train.data.sources import by_file
from ipcqa_train.data.splits import Split
from ipcqa_train.data.swaps import Swaps, swapped_heads
from ipcqa_train.fit.folds import FOLDS, stratified_folds
from ipcqa_train.fit.own_answers import OwnAnswers

FIFTHS = 5


@dataclass(frozen=True)
class Retraining:
    model: Model
    items: Sequence[Item]
    features: Features
    swaps: Swaps | None

    @classmethod
    def of(cls, model: Model, items: Sequence[Item], embeddings: Split | None) -> Self:
        locator = model.weights.of("locator", Locator)
        features = encode(items, shared_backbone(model.card.backbone), locator, by_file(embeddings))
        return cls(model, items, features, swapped_heads(items, required(features.regions, Regions), locator))

    def on(self, kept: Tensor) -> Model:
        """With only the pictures of a mask. A class that has none left keeps its row."""
        card, names = self.model.card, [item.class_id for item, own in zip(self.items, kept, strict=True) if own]
        order = sorted(range(len(card.class_ids)), key=lambda number: card.class_ids[number] not in names)
        moved = {name: [getattr(card, name)[number] for number in order] for name in ("class_ids", "labels", "table")}
        card = card.model_copy(update=moved | {"unpictured": len(order) - len(set(names))})
        labels, regions = torch.tensor(list(map(card.class_ids.index, names))), required(self.features.regions, Regions)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(card.seed)
            own = OwnAnswers(
                card,
                regions.rows(kept),
                labels,
                self.model.weights.space.salience(self.features.embeddings[kept]),
                self.swaps and self.swaps.among(kept),
            )
            return Model("trial", card, Weights(own.fit(stratified_folds(labels, FOLDS))[0]))


def shown_rows(model: Model, features: Features) -> History:
    answers = OWN_QA.scores(model.weights, features).sign()
    return ask_questions(summing_up(model, answers), answers, DEFAULT_LENGTH)


def row_only_trial(retraining: Retraining, test: Sequence[Item]) -> dict[str, list[bool]]:
    """Each fifth of the added species in turn has only its rows, and is tried on its test photos."""
    model = retraining.model
    marks: dict[str, list[bool]] = defaultdict(list)
    for fifth in range(FIFTHS):
        hidden = set(model.card.untested[fifth::FIFTHS])
        trial = retraining.on(torch.tensor([item.class_id not in hidden for item in retraining.items]))
        own = [item for item in test if item.class_id in hidden]
        rows = shown_rows(trial, encode(own, shared_backbone(model.card.backbone), model.weights.locator, {}))
        leaders = trial.dictionary.table(rows)[:, -1].topk(3).indices
        right = leaders == torch.tensor([[trial.card.class_ids.index(item.class_id)] for item in own])
        marks["Added species with only their rows: named rightly"] += right[:, 0].tolist()
        marks["Added species with only their rows: among the top three"] += right.any(dim=1).tolist()
    return marks
