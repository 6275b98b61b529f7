"""A model: its card and its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_core.models.card import MARKS, Card
from ipcqa_core.models.weights import Weights
from ipcqa_core.queriers.answer_pursuit import Dictionary, Selection, likeness
from ipcqa_core.support.stored import Stored

# P(Yes | class) for someone who holds only the question table.
READER_ODDS = {MARKS["yes"]: 0.9, MARKS["sometimes"]: 0.5, MARKS["no"]: 0.05}


def written_odds(card: Card) -> Tensor:
    """The question table as `READER_ODDS`, (Q, C)."""
    return torch.tensor([[READER_ODDS[mark] for mark in row] for row in card.table]).T.contiguous()


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card
    weights: Weights

    @cached_property
    def written_odds(self) -> Tensor:
        return written_odds(self.card)

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The classes in each group of species."""
        groups: dict[str, list[int]] = {}
        for number, class_id in enumerate(self.card.class_ids):
            if species := self.card.species.get(class_id):
                groups.setdefault(species.group, []).append(number)
        return groups

    @cached_property
    def dictionary(self) -> Dictionary:
        """For a model with our answerer."""
        table, selection = self.weights.of("own.table", BayesTable), self.card.selection
        gram = likeness(self.card.questions, table.yes, selection.wording_share)
        return Dictionary(table, self.weights.of("own.whole-case", WholeCase), self.written_odds, gram, selection)

    def with_selection(self, selection: Selection) -> "Model":
        return replace(self, card=self.card.model_copy(update={"selection": selection}))

    def with_weights(self, files: Mapping[str, Stored]) -> "Model":
        return replace(self, weights=Weights({**self.weights.files, **files}))
