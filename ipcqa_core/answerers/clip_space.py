"""CLIP's own scores for the questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.support.stored import Statistics

SALIENCE_CAP = 4.0


def prompts(trait: str, subject: str) -> Sequence[str]:
    """Ways to put a trait to CLIP. Their mean embedding depends less on the wording than any one."""
    return (f"a photo of {subject} with {trait}", f"{subject} that has {trait}", f"a photo showing {trait}")


@dataclass(eq=False)
class ClipSpace(Statistics):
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
