"""Birds with another's head. An answerer that recites the species gets half of such a bird wrong, so it must look."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from PIL import Image
from torch import Tensor

from ipcqa_core.models.weights import required
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.regions import Regions, regions_of
from ipcqa_core.vision.sight import Sight
from ipcqa_core.vision.subject import find_subject
from ipcqa_train.data.alterations import Corners, covered, cut_out
from ipcqa_train.data.encoder_cache import cached_encoders
from ipcqa_train.data.encoding import ahead, collected, picture_of
from ipcqa_train.data.folders import Item

SHARE = 0.55  # of the number of pictures
MARGINS = (0.06, 0.17)  # around the head's points, as shares of the diagonal of all points
LEAST_HEAD_PARTS = 4


@dataclass(frozen=True)
class Swaps:
    regions: Regions
    pairs: Tensor  # (S, 2): the pictures that gave the body and the head

    def among(self, pictures: Tensor) -> "Swaps":
        """Those made of the pictures of a mask, numbered as these are."""
        kept = pictures[self.pairs].all(dim=1)
        return Swaps(self.regions.rows(kept), (pictures.cumsum(dim=0) - 1)[self.pairs[kept]])


def swapped_heads(items: Sequence[Item], regions: Regions, locator: Locator) -> Swaps | None:
    """The locator's own points say where the heads are, so any photo will do. `regions` are those of `items`."""
    anatomy, random = locator.anatomy, Random(0)  # not the model's seed: the swaps then stay in the cache
    in_view = regions.presence >= locator.search.in_view
    parts, head = ([anatomy.region(part) for part in names] for names in (anatomy.parts, anatomy.head))
    by_class: dict[str, list[int]] = {}
    for number in (in_view[:, head].sum(dim=1) >= LEAST_HEAD_PARTS).nonzero()[:, 0].tolist():
        by_class.setdefault(items[number].class_id, []).append(number)
    if len(groups := list(by_class.values())) < 2:
        return None
    draws = [
        (random.choice(bodies), random.choice(heads), random.uniform(*MARGINS), random.random() < 0.5)
        for bodies, heads in (random.sample(groups, 2) for _ in range(round(SHARE * len(items))))
    ]

    def with_head(number: int, margin: float) -> tuple[Image.Image, Corners]:
        points = regions.points[number] * torch.tensor((picture := picture_of(items[number])).size)
        whole, own = (torch.stack(points[which][in_view[number, which]].aminmax(dim=0)) for which in (parts, head))
        return picture, own + margin * (whole[1] - whole[0]).norm() * torch.tensor([[-1], [1]])

    with cached_encoders() as recall:

        def swap(draw: tuple[int, int, float, bool]) -> Features:
            body, donor, margin, oval = draw
            picture = covered(*with_head(body, margin), cut_out(*with_head(donor, margin)), oval)
            return Features(
                torch.empty(1, 0), regions_of(find_subject(Sight(picture, recall=recall), locator), locator)
            )

        swapped = collected(ahead(swap, draws, "Swapping heads"), len(draws)).regions
    return Swaps(required(swapped, Regions), torch.tensor([draw[:2] for draw in draws]))
