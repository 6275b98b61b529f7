"""A trained piece of a model: a dataclass of tensors, saved as one safetensors file."""

from dataclasses import dataclass, fields
from typing import ClassVar, Self

import torch
from torch import Tensor


@dataclass(eq=False)
class Part:
    # Networks lose nothing measurable in float16. Statistics that get inverted or subtracted would.
    stored_as: ClassVar[torch.dtype] = torch.float32

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def stored(self) -> dict[str, Tensor]:
        return {
            name: value.detach().to(self.stored_as, copy=True).contiguous() for name, value in self.tensors().items()
        }

    @classmethod
    def restore(cls, stored: dict[str, Tensor]) -> Self:
        return cls(**{name: value.to(torch.float32, copy=True) for name, value in stored.items()})

    def finished(self) -> Self:
        """As it will be after saving and loading, so that later stages are fitted to what users get."""
        return self.restore(self.stored())


@dataclass(eq=False)
class Network(Part):
    stored_as: ClassVar[torch.dtype] = torch.float16
