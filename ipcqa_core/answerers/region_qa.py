"""Our answerer: each question is answered from the patches of its own region, and only if that is in view."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ipcqa_core.support.stored import Network, Tensors
from ipcqa_core.vision.colours import BINS
from ipcqa_core.vision.locator import IN_VIEW
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.regions import Regions

COLOUR_SCALE = 0.7  # of the histogram, beside a unit token
PLAIN_VIEW, LEAST_CLARITY = 0.7, 0.05


def head_inputs(regions: Regions) -> Tensor:
    """Shape (B, R, width + BINS)."""
    return torch.cat([F.normalize(regions.tokens.float(), dim=-1), COLOUR_SCALE * witness_inputs(regions)], dim=-1)


def witness_inputs(regions: Regions) -> Tensor:
    return regions.colours.float().sqrt()


class RegionQA(Network):
    """A linear head for each question. A colour also needs a witness that reads nothing but the pixels' colours."""

    stored_as = torch.float32
    region: Tensor  # (Q,): an index into `REGIONS`
    hues: Tensor  # (Q, BINS): the bins of the hues that it names
    least_share: Tensor  # (Q,): of the region's pixels, that must have them
    witnessed: Tensor  # (Q,): 1 if it names a colour

    def __init__(self, questions: int) -> None:
        super().__init__()
        self.head, self.witness = nn.Linear(TOKEN_WIDTH + BINS, questions), nn.Linear(BINS, questions)
        self.register_buffer("hues", torch.zeros(questions, BINS))
        for name in ("region", "least_share", "witnessed"):
            self.register_buffer(name, torch.zeros(questions))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int]:
        return (len(stored["region"]),)

    def forward(self, regions: Regions) -> Tensor:
        """The log odds of Yes, (B, Q). Zero, which is no answer, where the region is out of view."""
        logits = self._own(self.head(head_inputs(regions)))
        witness = self._own(self.witness(witness_inputs(regions)))
        logits = torch.where(self.witnessed > 0, logits.minimum(witness), logits)
        hue_odds = 2 * (self.hue_shares(regions) / self.least_share).clamp_min(1e-3).log()
        return torch.where(self.hues.any(dim=1), logits.minimum(hue_odds), logits) * self.clarity(regions)

    def hue_shares(self, regions: Regions) -> Tensor:
        return self._own(regions.colours.float() @ self.hues.T)

    def in_view(self, regions: Regions) -> Tensor:
        return regions.presence[:, self.region.long()] >= IN_VIEW

    def clarity(self, regions: Regions) -> Tensor:
        """From 0 to 1. An answer about a part that hardly shows is unsure, so the queriers pass it over."""
        above = (regions.presence[:, self.region.long()] - IN_VIEW) / (PLAIN_VIEW - IN_VIEW)
        return (LEAST_CLARITY + (1 - LEAST_CLARITY) * above).clamp_max(1) * self.in_view(regions)

    def _own(self, by_region: Tensor) -> Tensor:
        """From (B, R, Q) to each question's own region."""
        return by_region[:, self.region.long(), torch.arange(len(self.region))]
