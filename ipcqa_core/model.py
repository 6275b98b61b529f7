"""A model: its card, and trained parts that load on first use."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

import torch
from torch import Tensor

from ipcqa_core.card import MARKS, Card
from ipcqa_core.errors import ModelError
from ipcqa_core.part import Part

P = TypeVar("P", bound=Part)
# P(Yes | class) for someone who holds only the question table.
READER_ODDS = {MARKS["yes"]: 0.9, MARKS["sometimes"]: 0.5, MARKS["no"]: 0.05}


class Model:
    def __init__(self, name: str, card: Card, read: Callable[[str], dict[str, Tensor]] | None = None) -> None:
        """`read` gives a part's stored tensors. Training leaves it out, and fills `parts` itself."""
        self.name, self.card, self._read = name, card, read
        self.parts: dict[str, Part] = {}

    def part(self, name: str, kind: type[P]) -> P:
        if name not in self.parts:
            if self._read is None or name not in self.card.checksums:
                raise ModelError(f"The model {self.name} is damaged: it lacks the part {name}.")
            try:
                self.parts[name] = kind.restore(self._read(name))
            except TypeError as error:
                raise ModelError(f"The model {self.name} is damaged: {name} holds other tensors.") from error
        return cast(P, self.parts[name])

    @cached_property
    def written_odds(self) -> Tensor:
        """The question table as `READER_ODDS`, (Q, C)."""
        return torch.tensor([[READER_ODDS[mark] for mark in row] for row in self.card.table]).T.contiguous()
