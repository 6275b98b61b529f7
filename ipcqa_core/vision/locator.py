"""Where the subject is, and where each of its parts is: a map over the patches for each."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ipcqa_core.support.stored import Network, Tensors
from ipcqa_core.vision.anatomy import Anatomy, Search
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.sight import View, patch_centres

HIDDEN = 256


def unlike_border(view: View, search: Search) -> Tensor:
    """From 0 to 1 for each patch, (P, 1). The border mostly shows background."""
    patches = F.normalize(view.patches.float() - view.patches.float().mean(dim=0))
    border = (patch_centres(view.grid) - 0.5).abs().amax(dim=1) > search.border
    unlike = -patches @ patches[border].mean(dim=0)
    return torch.sigmoid(3 * (unlike - unlike.mean()) / unlike.std().clamp_min(1e-6))[:, None]


class Locator(Network):
    def __init__(self, parts: int) -> None:
        super().__init__()
        self.anatomy, self.search = Anatomy(), Search()
        self.layers = nn.Sequential(nn.Linear(TOKEN_WIDTH, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, 1 + parts))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int]:
        return (len(stored["layers.2.bias"]) - 1,)

    def looking_for(self, anatomy: Anatomy, search: Search) -> "Locator":
        self.anatomy, self.search = anatomy, search
        return self

    def forward(self, patches: Tensor) -> Tensor:
        """Logits, (..., 1 + parts): the subject, then each part."""
        return self.layers(patches.float())

    def maps(self, view: View) -> Tensor:
        """From 0 to 1, (P, 1 + parts). Without keypoints it has seen few backgrounds, so the border has a say too."""
        maps = self(view.patches).sigmoid()
        return maps if self.anatomy.parts else maps * unlike_border(view, self.search)
