"""What is seen in each region of the subject: the patch tokens and colours there, pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.vision.colours import patch_colours
from ipcqa_core.vision.locator import BIRD_PARTS, HEAD, IN_VIEW
from ipcqa_core.vision.patch_encoder import PATCH_SIDE
from ipcqa_core.vision.sight import patch_centres
from ipcqa_core.vision.subject import Subject

BODY = ("breast", "belly", "back", "wing")
# Region -> the parts that it pools, and the part that stands for it. Without keypoints there is only the first.
REGIONS: dict[str, tuple[Sequence[str], str | None]] = {
    "subject": (BIRD_PARTS, None),
    "body": (BODY, None),
    "head": (HEAD, "crown"),
    **{part: ((part,), part) for part in BIRD_PARTS},
}
POINT_REACH = 1.5  # patches around a map's peak


@dataclass(frozen=True)
class Regions:
    summary: Tensor  # (B, width): the class token
    tokens: Tensor  # (B, R, width)
    colours: Tensor  # (B, R, BINS)
    presence: Tensor  # (B, R): from `IN_VIEW` on, it may be asked about
    points: Tensor  # (B, R, 2): x and y, as shares of the picture

    def rows(self, index: Tensor | slice) -> "Regions":
        return Regions(*(tensor[index] for tensor in vars(self).values()))


def regions_of(subject: Subject) -> Regions:
    view, maps = subject.view, subject.maps
    weights, presence, placed = _bird_maps(maps[:, 1:]) if maps.shape[1] > 1 else (maps, torch.ones(1), maps)
    weights = F.normalize(weights**3, p=1, dim=0, eps=1e-30).T  # (R, P); cubed, so that the peak counts most
    centres = patch_centres(view.grid)
    cells = centres * torch.tensor(view.grid[::-1])
    near = placed.T**2 * (torch.cdist(cells[placed.argmax(dim=0)], cells) <= POINT_REACH)
    points = view.box.place(F.normalize(near, p=1, dim=1, eps=1e-30) @ centres)
    # Without parts nothing says where a question looks, and a table may ask for "blue sky".
    around = weights if len(weights) > 1 else (weights + 1 / len(maps)) / 2
    pooled = (weights @ view.patches.float()).half(), (around @ patch_colours(view.pixels, PATCH_SIDE)).half()
    return Regions(*(tensor[None] for tensor in (view.summary.clone(), *pooled, presence, points)))


def _bird_maps(parts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each region: the map to pool with, (P, R), its presence, (R,), and the map to point with, (P, R)."""

    def of(names: Sequence[str]) -> Tensor:
        return parts[:, [BIRD_PARTS.index(name) for name in names]]

    pooled = torch.stack([of(names).amax(dim=1) for names, _ in REGIONS.values()], dim=1)
    placed = torch.stack([of([part] if part else names).amax(dim=1) for names, part in REGIONS.values()], dim=1)
    presence = placed.amax(dim=0)
    presence[0], presence[1] = 1, of(BODY).amax(dim=0).topk(2).values[-1]  # the body needs two parts
    return pooled, presence, placed


def part_of(region: int) -> str | None:
    return list(REGIONS.values())[region][1]


def parts_out_of_view(regions: Regions) -> tuple[str, ...]:
    """Of one picture."""
    presence = zip(REGIONS, regions.presence[0].tolist(), strict=False)
    return tuple(name for name, peak in presence if name in BIRD_PARTS and peak < IN_VIEW)
