"""For traits that no training picture shows, such as an owl's face: CLIP answers from the words alone."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.support.stored import Statistics


@dataclass(eq=False)
class ClipQA(Statistics):
    questions: Tensor  # (K,): indices into the table's
    weight: Tensor  # (K, D)
    bias: Tensor

    def over(self, scores: Tensor, embeddings: Tensor) -> Tensor:
        """`scores`, (B, Q), with these questions answered by CLIP. What is out of view stays unanswered."""
        own = self.questions.long()
        return scores.index_copy(1, own, F.linear(embeddings, self.weight, self.bias) * (scores[:, own] != 0))
