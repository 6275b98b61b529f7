"""Our answerer: each question is answered from the patches of its own region, and only if that is in view."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ipcqa_core.support.stored import Network, Tensors
from ipcqa_core.vision.colours import BINS
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.regions import Regions

BATCH = 256  # pictures whose hidden layers are in memory at once


def region_inputs(regions: Regions) -> Tensor:
    """Shape (B, R, width + BINS)."""
    return torch.cat([F.normalize(regions.tokens.float(), dim=-1), regions.colours.float().sqrt()], dim=-1)


class RegionAnswerer(Network):
    """What holds whatever the network says: nothing is said of what is out of view, nor Yes to a hue without pixels."""

    stored_as = torch.float32
    region: Tensor  # (Q,): an index into the anatomy's regions
    hues: Tensor  # (Q, BINS): the bins of the hues that it names
    least_share: Tensor  # (Q,): of the region's pixels, that must have them
    least_presence: Tensor  # (): of the region
    unsure: Tensor  # (2,): log odds between these are "can't tell"

    def __init__(self, questions: int) -> None:
        super().__init__()
        shapes = {"region": (questions,), "hues": (questions, BINS), "least_share": (questions,)}
        for name, shape in (shapes | {"least_presence": (), "unsure": (2,)}).items():
            self.register_buffer(name, torch.zeros(shape))

    def logits(self, inputs: Tensor) -> Tensor:
        """Shape (B, Q), from `region_inputs`."""
        raise NotImplementedError

    def forward(self, regions: Regions) -> Tensor:
        """The log odds of Yes, (B, Q), and zero for "can't tell"."""
        logits = self.logits(region_inputs(regions))
        logits = torch.where(self.lacks_hue(regions), logits.clamp_max(0), logits)
        return logits * (self.in_view(regions) & ((logits < self.unsure[0]) | (logits > self.unsure[1])))

    def lacks_hue(self, regions: Regions) -> Tensor:
        return self.hues.any(dim=1) & (self.hue_shares(regions) < self.least_share)

    def hue_shares(self, regions: Regions) -> Tensor:
        return self.own(regions.colours.float() @ self.hues.T)

    def in_view(self, regions: Regions) -> Tensor:
        return regions.presence[:, self.region.long()] >= self.least_presence

    def own(self, by_region: Tensor) -> Tensor:
        """From (B, R, Q) to each question's own region."""
        return by_region[:, self.region.long(), torch.arange(len(self.region))]


class RegionQA(RegionAnswerer):
    """One hidden layer serves every region in turn, so what it learns of a colour on one part holds on the others."""

    def __init__(self, questions: int, regions: int, hidden: int) -> None:
        super().__init__(questions)
        self.trunk, self.heads = nn.Linear(TOKEN_WIDTH + BINS, hidden, bias=False), nn.Linear(hidden, questions)
        self.offsets = nn.Parameter(torch.zeros(regions, hidden))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int, ...]:
        return len(stored["region"]), *stored["offsets"].shape

    def stored(self) -> dict[str, Tensor]:
        """The thresholds stay exact."""
        return {name: own.half() if name.endswith("weight") else own for name, own in super().stored().items()}

    def hidden(self, inputs: Tensor) -> Tensor:
        return F.gelu(self.trunk(inputs) + self.offsets)

    def logits(self, inputs: Tensor) -> Tensor:
        return torch.cat([self.own(self.heads(self.hidden(batch))) for batch in inputs.split(BATCH)])
