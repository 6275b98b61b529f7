"""A second way to Yes, for shapes that the training pictures show seldom or never, such as an owl's face."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.support.stored import Statistics


@dataclass(eq=False)
class ClipQA(Statistics):
    questions: Tensor  # (K,): indices into the table's
    weight: Tensor  # (K, D)
    bias: Tensor

    def over(self, scores: Tensor, embeddings: Tensor) -> Tensor:
        """`scores`, (B, Q), raised to CLIP's where those are higher. What is out of view stays unanswered."""
        theirs, clip = scores[:, self.questions.long()], F.linear(embeddings, self.weight, self.bias)
        return scores.index_copy(1, self.questions.long(), torch.where(theirs == 0, 0, theirs.maximum(clip)))
