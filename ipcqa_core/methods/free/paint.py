"""How much of an area has a colour, counted in pixels."""

from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ipcqa_core.methods.free.lexicon import COLOURS, PART_REGIONS
from ipcqa_core.vision.anatomy import Anatomy
from ipcqa_core.vision.focus import Focus
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.sight import Sight, patch_centres
from ipcqa_core.vision.subject import find_subject

SIDE = 96
CENTRE_SPREAD, OFF_SUBJECT = 0.25, 0.3


class Paint:
    """Areas are weights on a grid of `SIDE` × `SIDE` pixels."""

    def __init__(self, sight: Sight, focus: Focus, locator: Locator | None) -> None:
        self._sight, self._focus, self._locator = sight, focus, locator
        self._anatomy = locator.anatomy if locator else Anatomy()
        self.frame = sight.crop.box(sight.picture.size) if sight.crop else WHOLE

    def share(self, colour: str, area: str) -> float:
        """`area` is a bird's part, "subject", "background", "sky" or "picture"."""
        weights = self._weights(area).flatten()
        pixels = self._picture if area in ("sky", "picture") else self._view
        hue, saturation, value = pixels.unbind(dim=-1)
        named = torch.zeros(SIDE, SIDE, dtype=torch.bool)
        for start, end, *limits in COLOURS[colour]:
            toned = (saturation >= limits[0]) & (saturation <= limits[1]) & (value >= limits[2]) & (value <= limits[3])
            named |= toned & ((hue - start) % 360 <= end - start)
        return float(weights[named.flatten()].sum() / weights.sum().clamp_min(1e-9))

    def detail(self, area: str) -> float:
        """By how much a typical pixel's value departs from its neighbours', in percent."""
        value = self._view[None, :, :, 2]
        departure = (value - F.avg_pool2d(value, 3, 1, 1, count_include_pad=False)).abs()[0]
        return float(departure[self._weights(area) > 0.5].nanmedian().nan_to_num(0))

    def _weights(self, area: str) -> Tensor:
        if area in ("picture", "sky"):
            return (torch.linspace(1, 0, SIDE)[:, None] ** (6 if area == "sky" else 0)).expand(SIDE, SIDE)
        if area == "background":
            return (self._maps[0] < OFF_SUBJECT * self._maps[0].max()).float()
        if area == "subject":
            return self._core * self._unlike_background
        parts = self._maps[self._anatomy.maps_of(tuple(PART_REGIONS[area]))].amax(dim=0)
        return parts**4 * self._unlike_background

    @cached_property
    def _core(self) -> Tensor:
        """A bird's parts outline it better than its own map does."""
        if self._locator and self._anatomy.parts:
            body = self._anatomy.regions[self._anatomy.region("body")].parts
            maps = self._maps[self._anatomy.maps_of((*body, "crown", "throat"))]
            if maps.max() >= self._locator.search.in_view:
                return maps.amax(dim=0) ** 2
        return self._maps[0] ** 4

    @cached_property
    def _unlike_background(self) -> Tensor:
        """Maps are as coarse as patches. Within one, a pixel's own colour tells whether it is the subject's."""
        hue, saturation, value = (self._view / torch.tensor([30.01, 25.01, 25.01])).long().unbind(dim=-1)
        bins = ((hue * (saturation > 0) * 4 + saturation) * 4 + value).flatten()
        inside, outside = (
            F.normalize(bins.bincount(weights.flatten()), p=1, dim=0)
            for weights in (self._core, self._weights("background"))
        )
        return (inside / (inside + outside + 1e-9))[bins].view(SIDE, SIDE) ** 2

    @cached_property
    def _maps(self) -> Tensor:
        """The subject, then each part. Without a locator the subject is taken to be in the middle."""
        if self._locator is None:
            distance = (patch_centres((SIDE, SIDE)) - 0.5).norm(dim=1) / CENTRE_SPREAD
            return (-(distance**2) / 2).exp().view(1, SIDE, SIDE)
        subject = find_subject(self._sight, self._locator)
        return F.interpolate(subject.maps.T.reshape(1, -1, *subject.view.grid), SIDE, mode="bilinear")[0]

    @cached_property
    def _view(self) -> Tensor:
        return self._pixels(self._focus.box.pixels(self._sight.picture.size))

    @cached_property
    def _picture(self) -> Tensor:
        return self._pixels(self.frame.pixels(self._sight.picture.size))

    def _pixels(self, edges: tuple[float, float, float, float]) -> Tensor:
        small = self._sight.picture.resize((SIDE, SIDE), Image.Resampling.NEAREST, edges).convert("HSV")
        return torch.from_numpy(np.array(small)) / 255 * torch.tensor([360, 100, 100])
