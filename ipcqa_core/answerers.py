"""From a picture's embedding to an answer for every question."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.part import Network, Part

SALIENCE_CAP = 4.0


def prompts(trait: str, subject: str) -> Sequence[str]:
    """Ways to put a trait to CLIP. Their mean embedding depends less on the wording than any one."""
    return (f"a photo of {subject} with {trait}", f"{subject} that has {trait}", f"a photo showing {trait}")


@dataclass(eq=False)
class ClipSpace(Part):
    """Where the questions and the training pictures lie in CLIP's space."""

    atoms: Tensor  # (Q, D): each question's own unit text embedding, the paper's dictionary
    phrases: Tensor  # (Q, D): the unit mean of its `prompts`
    mean: Tensor  # (D,), of the training pictures
    covariance: Tensor  # (D, D)

    def whitened(self, embeddings: Tensor) -> Tensor:
        """Centred, and scaled as a whole to unit variance: the networks' input."""
        return (embeddings - self.mean) / self.covariance.diagonal().mean().sqrt()

    def centred_phrases(self, phrases: Tensor) -> Tensor:
        """Less what all the prompts share, which says more about a photo's style than its content."""
        # With few questions their mean is mostly their own content, so less of it is taken away.
        return F.normalize(phrases - self.phrases.sum(dim=0) / (len(self.phrases) + 0.5), dim=-1)

    def salience(self, embeddings: Tensor) -> Tensor:
        """CLIP's score for each question, in standard deviations over the training pictures. Shape (B, Q)."""
        # Capped, because a sharp photo lies many deviations from 32-pixel ones whatever it shows.
        return SALIENCE_CAP * torch.tanh((embeddings - self.mean) @ self._directions.T / SALIENCE_CAP)

    def spread(self, directions: Tensor) -> Tensor:
        """The training pictures' standard deviation along each direction."""
        return ((directions @ self.covariance) * directions).sum(dim=1).clamp_min(1e-12).sqrt()

    def dot_products(self, embeddings: Tensor) -> Tensor:
        return embeddings @ self.atoms.T

    def standard_scores(self, embeddings: Tensor) -> Tensor:
        """`dot_products`, standardised per question."""
        return (embeddings - self.mean) @ self.atoms.T / self.score_covariance.diagonal().sqrt()

    @cached_property
    def gram(self) -> Tensor:
        return self.atoms @ self.atoms.T

    @cached_property
    def score_covariance(self) -> Tensor:
        return self.atoms @ self.covariance @ self.atoms.T

    @cached_property
    def _directions(self) -> Tensor:
        centred = self.centred_phrases(self.phrases)
        return centred / self.spread(centred)[:, None]


@dataclass(eq=False)
class ConceptQA(Network):
    """The product of a picture network and a question network, so all questions cost one matrix product."""

    picture_in: Tensor  # (H, D)
    picture_in_bias: Tensor
    picture_out: Tensor  # (K, H)
    picture_out_bias: Tensor
    question_in: Tensor  # (H, D)
    question_in_bias: Tensor
    question_out: Tensor  # (K + 1, H): the last output is the question's own bias
    question_out_bias: Tensor
    clip_weight: Tensor  # (): how much CLIP's own score adds, which ties the answer to the picture

    def trained_logits(self, pictures: Tensor, phrases: Tensor) -> Tensor:
        """Shape (B, Q), from `ClipSpace.whitened` pictures and `ClipSpace.centred_phrases`."""
        return self._product(pictures, self._asked(phrases))

    def logits(self, embeddings: Tensor, space: ClipSpace) -> Tensor:
        """The log odds of Yes for every question of the table, (B, Q). For a finished network only."""
        if space not in self._tables:
            self._tables[space] = self._asked(space.centred_phrases(space.phrases))
        trained = self._product(space.whitened(embeddings), self._tables[space])
        return trained + self.clip_weight * space.salience(embeddings)

    @cached_property
    def _tables(self) -> dict[ClipSpace, Tensor]:
        """The question network's output, which is the same for every picture."""
        return {}

    def _asked(self, phrases: Tensor) -> Tensor:
        hidden = F.gelu(F.linear(phrases * phrases.shape[1] ** 0.5, self.question_in, self.question_in_bias))
        return F.linear(hidden, self.question_out, self.question_out_bias)

    def _product(self, pictures: Tensor, asked: Tensor) -> Tensor:
        hidden = F.gelu(F.linear(pictures, self.picture_in, self.picture_in_bias))
        seen = F.linear(hidden, self.picture_out, self.picture_out_bias)
        return seen @ asked[:, :-1].T / seen.shape[1] ** 0.5 + asked[:, -1]


@dataclass(eq=False)
class ConceptPredictor(Network):
    """One output per attribute, trained on attributes that people labelled."""

    hidden: Tensor  # (H, D)
    hidden_bias: Tensor
    out: Tensor  # (Q, H)
    out_bias: Tensor

    def logits(self, pictures: Tensor) -> Tensor:
        """From `ClipSpace.whitened` pictures."""
        return F.linear(F.gelu(F.linear(pictures, self.hidden, self.hidden_bias)), self.out, self.out_bias)
