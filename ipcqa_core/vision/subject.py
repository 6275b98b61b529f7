"""Finds one subject in a picture, and looks again more closely if it is small or has company."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ipcqa_core.vision.anatomy import Anatomy, Search
from ipcqa_core.vision.framing import WHOLE, Box
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.patch_encoder import PATCH_SIDE, PATCHES
from ipcqa_core.vision.sight import Sight, View, patch_centres

SEARCH_PATCHES = 4 * PATCHES
_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Subject:
    view: View
    maps: Tensor  # (P, 1 + parts): the locator's, zero away from this subject
    outline: Box
    alone: bool
    small: bool

    @property
    def certainty(self) -> float:
        """The third highest map: a bird shows at least two parts."""
        peaks = self.maps.amax(dim=0)
        return float(peaks.topk(min(3, len(peaks))).values[-1])


def find_subject(sight: Sight, locator: Locator) -> Subject:
    search = locator.search
    if sight.crop is not None:
        return subjects_in(sight.view(sight.crop.box(sight.picture.size)), locator)[0]
    first = subjects_in(sight.view(WHOLE), locator)[0]
    if (found := _closer(sight, locator, first)).certainty >= search.convincing or not first.small:
        return found
    if sight.picture.width * sight.picture.height < PATCHES * PATCH_SIDE**2 * 2:
        return first
    # A subject of less than a patch shows only in a finer search.
    for candidate in subjects_in(sight.view(WHOLE, SEARCH_PATCHES), locator):
        if candidate.small and (found := _closer(sight, locator, candidate)).certainty >= search.convincing:
            return found
    return first


def _closer(sight: Sight, locator: Locator, subject: Subject) -> Subject:
    if subject.alone and not subject.small:
        return subject
    for _ in range(locator.search.closer_looks):
        box = _frame(subject.outline, sight.picture.size, locator.search)
        if box.area > (0.5 if subject.alone else 0.8) * subject.view.box.area:
            break
        found = subjects_in(sight.view(box), locator)
        if not subject.alone:  # keep to the bird that was chosen, though a neighbour may show better from here
            found.sort(key=partial(_eye_distance, locator.anatomy, subject))
        subject = found[0]
    return subject


def _eye_map(anatomy: Anatomy) -> int:
    return anatomy.maps_of((str(anatomy.eye),))[0]


def _eye_distance(anatomy: Anatomy, one: Subject, other: Subject) -> float:
    eye = _eye_map(anatomy)
    here, there = (s.view.box.place(patch_centres(s.view.grid)[s.maps[:, eye].argmax()]) for s in (one, other))
    return float(torch.dist(here, there))


def _frame(outline: Box, size: tuple[int, int], search: Search) -> Box:
    """With a margin, and no narrower than a photo."""
    left, top, right, bottom = outline.pixels(size)
    width, height = (max(search.margin * extent, search.least_pixels) for extent in (right - left, bottom - top))
    centre = ((outline.left + outline.right) / 2, (outline.top + outline.bottom) / 2)
    return WHOLE.moved_to(centre, max(width, 0.75 * height) / size[0], max(height, 0.75 * width) / size[1])


def subjects_in(view: View, locator: Locator) -> list[Subject]:
    """At least one, the most prominent first."""
    maps, search = locator.maps(view).view(*view.grid, -1).numpy(), locator.search
    on_parts = (maps[..., 1:] >= search.in_view).any(axis=-1)
    on_subject = (maps[..., 0] >= search.on_subject * maps[..., 0].max()) | on_parts
    heads = _heads(maps >= search.in_view, locator.anatomy) if locator.anatomy.head else np.zeros(view.grid, int)
    owners = _shared_out(heads, on_subject) if heads.any() else ndimage.label(on_subject, _TOUCHING)[0]
    areas = sorted(
        (owners == owner for owner in np.unique(owners[owners > 0])), key=lambda area: -_prominence(maps[area], search)
    )
    alone = len(areas) == 1 or not heads.any()
    if len(areas) == 1 or (alone and on_parts.any()):
        # One bird, though a branch may cut it in pieces.
        pieces = ndimage.label(on_subject, _TOUCHING)[0]
        near = ndimage.binary_dilation(areas[0], _TOUCHING, iterations=search.gap + 1)
        areas = [areas[0] | np.isin(pieces, pieces[near & on_parts])]
    return [_subject(view, maps, area, owners, alone, search) for area in areas[: search.candidates]]


def _prominence(maps: np.ndarray, search: Search) -> float:
    """Of an area's patches, (n, 1 + parts). A bird counts by how clearly its parts show, before its size."""
    return float(maps[:, 1:].max(axis=0).sum() + search.size_weight * np.log1p(maps.sum()))


def _heads(shown: np.ndarray, anatomy: Anatomy) -> np.ndarray:
    """A number for each head, on its patches. Counting heads tells birds apart even where they touch."""
    pieces = ndimage.label(shown[..., anatomy.maps_of(anatomy.head)].any(axis=-1), _TOUCHING)[0]
    return pieces * np.isin(pieces, pieces[shown[..., _eye_map(anatomy)]])


def _shared_out(owners: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Each head grows over the allowed patches until it meets another's."""
    while not np.array_equal(grown := np.where(owners, owners, ndimage.maximum_filter(owners, 3) * allowed), owners):
        owners = grown
    return owners


def _subject(
    view: View, maps: np.ndarray, area: np.ndarray, owners: np.ndarray, alone: bool, search: Search
) -> Subject:
    on_parts = area & (maps[..., 1:] >= search.on_part).any(axis=-1)  # the subject's own map spills onto scenery
    rows, columns = ndimage.find_objects((on_parts if on_parts.any() else area).astype(int))[0]
    corners = torch.tensor([[columns.start, rows.start], [columns.stop, rows.stop]]) / torch.tensor(view.grid[::-1])
    own = area | (ndimage.binary_dilation(area, _TOUCHING) & (owners == 0))
    outline = Box(*view.box.place(corners).flatten().tolist())
    small = outline.area < search.small * view.box.area
    return Subject(view, torch.from_numpy(maps * own[..., None]).flatten(0, 1), outline, alone, small)
