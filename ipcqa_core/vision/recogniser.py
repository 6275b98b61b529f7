"""What CLIP's embedding says of a picture as a whole: the linear probe, and whether it is familiar."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.support.stored import Statistics

CLIP_SCALE = 100.0  # CLIP's own logit scale
NAME_PROMPTS = ("a photo of a {}", "a photo of the {}", "a close-up photo of a {}")


@dataclass(eq=False)
class Recogniser(Statistics):
    mean: Tensor  # (D,)
    weight: Tensor  # (C, D): a linear probe
    bias: Tensor
    whitener: Tensor  # (D, D): makes the spread within classes round
    centres: Tensor  # (C, D): the class means, whitened
    names: Tensor  # the class names' text embeddings, those of classes without pictures too
    outsiders: Tensor  # (N, D): the same for things that are none of the classes
    name_trust: Tensor  # (): 1 if CLIP knows the classes by name, else 0
    temperature: Tensor  # ()
    far: Tensor  # (): the `distance` that training pictures hardly ever exceed
    sign_weights: Tensor  # (3,): how much each of the `signs` counts
    least_sign: Tensor  # (): their weighted sum, for the oddest picture that still counts as familiar
    least_name_margin: Tensor  # ()

    def probe(self, embeddings: Tensor) -> Tensor:
        return F.linear(embeddings - self.mean, self.weight, self.bias)

    def zero_shot(self, embeddings: Tensor) -> Tensor:
        return CLIP_SCALE * embeddings @ self.names.T

    def outsider_logits(self, embeddings: Tensor) -> Tensor:
        return CLIP_SCALE * embeddings @ self.outsiders.T

    def name_margin(self, embeddings: Tensor) -> Tensor:
        """The log odds of the classes' names against the outsiders', (B,)."""
        return self.zero_shot(embeddings).logsumexp(dim=1) - self.outsider_logits(embeddings).logsumexp(dim=1)

    def distance(self, embeddings: Tensor) -> Tensor:
        """Mahalanobis distance to the nearest class."""
        return torch.cdist((embeddings - self.mean) @ self.whitener, self.centres).amin(dim=1)

    def belief(self, embeddings: Tensor) -> Tensor:
        return self.probe(embeddings) / self.temperature

    def signs(self, embeddings: Tensor) -> Tensor:
        """Three signs of belonging, (B, 3): the top logit, the angle to a class, class names against outsiders."""
        direction = F.normalize((embeddings - self.mean) @ self.whitener)
        signs = [
            self.probe(embeddings).amax(dim=1),
            (direction @ F.normalize(self.centres).T).amax(dim=1),
            self.name_margin(embeddings),
        ]
        return torch.stack(signs, dim=1)

    def familiar(self, embeddings: Tensor) -> Tensor:
        signs = self.signs(embeddings)
        typical = signs @ self.sign_weights >= self.least_sign
        named = (signs[:, 2] >= self.least_name_margin) & (self.name_trust > 0)
        return typical & ((self.distance(embeddings) <= self.far) | named)
