"""What is seen in each region of the subject: the patch tokens and colours there, pooled."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.vision.anatomy import Anatomy
from ipcqa_core.vision.colours import patch_colours
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.patch_encoder import PATCH_SIDE
from ipcqa_core.vision.sight import patch_centres
from ipcqa_core.vision.subject import Subject


@dataclass(frozen=True)
class Regions:
    summary: Tensor  # (B, width): the class token
    tokens: Tensor  # (B, R, width)
    colours: Tensor  # (B, R, BINS)
    presence: Tensor  # (B, R): from `Search.in_view` on, it may be asked about
    points: Tensor  # (B, R, 2): x and y, as shares of the picture

    def rows(self, index: Tensor | slice) -> "Regions":
        return Regions(*(tensor[index] for tensor in vars(self).values()))

    def __add__(self, more: "Regions") -> "Regions":
        return Regions(*map(torch.cat, zip(vars(self).values(), vars(more).values(), strict=True)))


def regions_of(subject: Subject, locator: Locator) -> Regions:
    view, maps, anatomy = subject.view, subject.maps, locator.anatomy
    weights, presence, placed = _part_maps(maps, anatomy) if anatomy.parts else (maps, torch.ones(1), maps)
    weights = F.normalize(weights**3, p=1, dim=0, eps=1e-30).T  # (R, P); cubed, so that the peak counts most
    centres = patch_centres(view.grid)
    cells = centres * torch.tensor(view.grid[::-1])
    near = placed.T**2 * (torch.cdist(cells[placed.argmax(dim=0)], cells) <= locator.search.point_reach)
    points = view.box.place(F.normalize(near, p=1, dim=1, eps=1e-30) @ centres)
    # Without parts nothing says where a question looks, and a table may ask for "blue sky".
    around = weights if anatomy.parts else (weights + 1 / len(maps)) / 2
    pooled = (weights @ view.patches.float()).half(), (around @ patch_colours(view.pixels, PATCH_SIDE)).half()
    return Regions(*(tensor[None] for tensor in (view.summary.clone(), *pooled, presence, points)))


def _part_maps(maps: Tensor, anatomy: Anatomy) -> tuple[Tensor, Tensor, Tensor]:
    """For each region: the map to pool with, (P, R), its presence, (R,), and the map to point with, (P, R)."""
    pooled = [maps[:, anatomy.maps_of(region.parts)] for region in anatomy.regions]
    placed = [maps[:, anatomy.maps_of((region.pin,) if region.pin else region.parts)] for region in anatomy.regions]
    peaks = [own.amax(dim=0).topk(r.least_parts).values[-1] for own, r in zip(placed, anatomy.regions, strict=True)]
    pooling, pointing = (torch.stack([own.amax(dim=1) for own in kind], dim=1) for kind in (pooled, placed))
    return pooling, torch.stack([torch.ones(()), *peaks[1:]]), pointing


def point_of(regions: Regions, region: int, locator: Locator) -> tuple[float, float] | None:
    """Of one picture. None if the region is out of view."""
    x, y = regions.points[0, region].tolist()
    return (round(x, 4), round(y, 4)) if regions.presence[0, region] >= locator.search.in_view else None


def parts_out_of_view(regions: Regions, locator: Locator) -> list[str]:
    """Of one picture."""
    return [part for part in locator.anatomy.parts if not point_of(regions, locator.anatomy.region(part), locator)]
