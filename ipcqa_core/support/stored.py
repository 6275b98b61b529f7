"""The two kinds of trained weights. Each object is saved as one safetensors file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

Tensors = Mapping[str, Tensor]


class Stored:
    stored_as: ClassVar[torch.dtype] = torch.float32
    state_dict: Callable[..., dict[str, Tensor]]

    @classmethod
    def restore(cls, stored: Tensors) -> Self:
        raise NotImplementedError

    def stored(self) -> dict[str, Tensor]:
        return {name: value.to(self.stored_as, copy=True).contiguous() for name, value in self.state_dict().items()}

    def finished(self) -> Self:
        """As it will be after saving and loading, so that later stages are fitted to what users get."""
        return self.restore(self.stored())


@dataclass(eq=False)
class Statistics(Stored):
    """Kept in float32, because they get inverted or subtracted."""

    def state_dict(self) -> dict[str, Tensor]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @classmethod
    def restore(cls, stored: Tensors) -> Self:
        return cls(**{name: value.to(torch.float32, copy=True) for name, value in stored.items()})


class Network(nn.Module, Stored):
    stored_as = torch.float16  # networks lose nothing measurable

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[Any, ...]:
        """For the constructor, so that the network has the stored shapes."""
        raise NotImplementedError

    @classmethod
    def restore(cls, stored: Tensors) -> Self:
        arguments = cls.arguments(stored)
        with torch.device("meta"):  # nothing is initialised only to be overwritten
            network = cls(*arguments)
        network.load_state_dict({k: v.to(torch.float32, copy=True) for k, v in stored.items()}, assign=True)
        return network.requires_grad_(False)
