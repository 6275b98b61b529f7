"""Where the subject is, and for birds where each part is: a map over the patches for each."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ipcqa_core.support.stored import Network, Tensors
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.sight import View, patch_centres

BIRD_PARTS = ("bill", "eye", "forehead", "crown", "nape", "throat", "breast", "belly", "back", "wing", "tail", "legs")
HEAD = BIRD_PARTS[:6]
IN_VIEW = 0.4  # the peak of a part's map
BORDER = 0.43  # from the centre
HIDDEN = 256


def unlike_border(view: View) -> Tensor:
    """From 0 to 1 for each patch, (P, 1). The border mostly shows background."""
    patches = F.normalize(view.patches.float() - view.patches.float().mean(dim=0))
    border = (patch_centres(view.grid) - 0.5).abs().amax(dim=1) > BORDER
    unlike = -patches @ patches[border].mean(dim=0)
    return torch.sigmoid(3 * (unlike - unlike.mean()) / unlike.std().clamp_min(1e-6))[:, None]


class Locator(Network):
    def __init__(self, parts: int) -> None:
        super().__init__()
        self.parts = BIRD_PARTS[:parts]
        self.layers = nn.Sequential(nn.Linear(TOKEN_WIDTH, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, 1 + parts))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int]:
        return (len(stored["layers.2.bias"]) - 1,)

    def forward(self, patches: Tensor) -> Tensor:
        """Logits, (..., 1 + parts): the subject, then each part."""
        return self.layers(patches.float())

    def maps(self, view: View) -> Tensor:
        """From 0 to 1, (P, 1 + parts). Without keypoints it has seen few backgrounds, so the border has a say too."""
        maps = self(view.patches).sigmoid()
        return maps if self.parts else maps * unlike_border(view)
