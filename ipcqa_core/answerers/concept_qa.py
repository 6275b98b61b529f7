"""ConceptQA: Yes or No from a picture's CLIP embedding and a question's."""

import torch
from torch import Tensor, nn

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.support.stored import Network, Tensors


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class ConceptQA(Network):
    """The product of a picture network and a question network, so all questions cost one matrix product."""

    clip_weight: Tensor  # (): how much CLIP's own score adds; only format 1's default answerer has any

    def __init__(self, width: int) -> None:
        super().__init__()
        self.picture = _two_layers(width, 512, 128)
        self.question = _two_layers(width, 256, 128 + 1)  # the last output is the question's own bias
        self.register_buffer("clip_weight", torch.zeros(()))
        self._questions: dict[ClipSpace, Tensor] = {}  # the same for every picture

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int]:
        return (stored["picture.0.weight"].shape[1],)

    def encode_questions(self, space: ClipSpace) -> Tensor:
        return self.question(space.centred_phrases(space.phrases) * len(space.mean) ** 0.5)

    def forward(self, pictures: Tensor, questions: Tensor) -> Tensor:
        """Shape (B, Q), from `ClipSpace.whitened` pictures and encoded questions."""
        encoded = self.picture(pictures)
        return encoded @ questions[:, :-1].T / encoded.shape[1] ** 0.5 + questions[:, -1]

    def logits(self, embeddings: Tensor, space: ClipSpace) -> Tensor:
        """The log odds of Yes for every question, (B, Q). For a finished network only."""
        if space not in self._questions:
            self._questions[space] = self.encode_questions(space)
        return self(space.whitened(embeddings), self._questions[space]) + self.clip_weight * space.salience(embeddings)


class ConceptPredictor(Network):
    """One output per attribute, trained on attributes that people labelled."""

    def __init__(self, width: int, attributes: int) -> None:
        super().__init__()
        self.picture = _two_layers(width, 512, attributes)

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int, int]:
        return stored["picture.0.weight"].shape[1], len(stored["picture.2.bias"])

    def forward(self, pictures: Tensor) -> Tensor:
        """From `ClipSpace.whitened` pictures."""
        return self.picture(pictures)
