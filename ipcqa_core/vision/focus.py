"""What one model reads of a picture: where it looks, and the features there."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.framing import WHOLE, Box
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.regions import Regions, regions_of
from ipcqa_core.vision.sight import Sight, patch_centres
from ipcqa_core.vision.subject import Subject, find_subject


@dataclass(frozen=True)
class Features:
    embeddings: Tensor  # (B, D): CLIP's
    regions: Regions | None = None

    def __len__(self) -> int:
        return len(self.embeddings)

    def rows(self, index: Tensor | slice) -> "Features":
        return Features(self.embeddings[index], self.regions and self.regions.rows(index))


@dataclass(frozen=True)
class Focus:
    features: Features
    box: Box  # what the patch encoder saw
    clip_box: Box
    subject: Box | None


def has_focus(sight: Sight, backbone: Backbone, locator: Locator | None) -> bool:
    return (backbone, locator) in sight.findings


def focus_on(sight: Sight, backbone: Backbone, locator: Locator | None) -> Focus:
    """Without a locator, CLIP sees the crop or the centre."""
    return sight.once((backbone, locator), lambda: _focus(sight, backbone, locator))


def _focus(sight: Sight, backbone: Backbone, locator: Locator | None) -> Focus:
    def seen_by_clip(box: Box) -> Box:
        return Box.of(backbone.seen_box(box.pixels(sight.picture.size)), sight.picture.size)

    if locator is None:
        box = sight.crop.box(sight.picture.size) if sight.crop else WHOLE
        return Focus(Features(sight.embedding(backbone, box)), seen_by_clip(box), seen_by_clip(box), None)
    subject = find_subject(sight, locator)
    given = _holding(subject, seen_by_clip(subject.view.box), locator.search.seen_enough)
    features = Features(sight.embedding(backbone, given), regions_of(subject, locator))
    return Focus(features, subject.view.box, seen_by_clip(given), subject.outline)


def _holding(subject: Subject, square: Box, enough: float) -> Box:
    """The subject's view if its central square will do, or else that square moved to the subject."""
    centres = subject.view.box.place(patch_centres(subject.view.grid))
    mass = F.normalize(subject.maps.sum(dim=1), p=1, dim=0, eps=1e-30)
    inside = ((centres >= torch.tensor(square[:2])) & (centres <= torch.tensor(square[2:]))).all(dim=1)
    if mass[inside].sum() >= enough:
        return subject.view.box
    return subject.view.box.moved_to((mass @ centres).tolist(), square.right - square.left, square.bottom - square.top)
