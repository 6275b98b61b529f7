"""Reads and encodes many pictures, through the same code as the page."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageOps
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.errors import PictureError
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Features, focus_on
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.patch_encoder import shared_patch_encoder
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.pixels import reduced, srgb_on_white
from ipcqa_core.vision.regions import Regions
from ipcqa_core.vision.sight import Sight, is_thumbnail
from ipcqa_core.vision.threads import most_streams, workers
from ipcqa_train.data.encoder_cache import cached_encoders
from ipcqa_train.data.folders import Item
from ipcqa_train.data.keypoints import file_key

S = TypeVar("S")
T = TypeVar("T")
AHEAD = 32  # pictures that are handed out at once
FIRST_WORKING_SIDE = 672


@dataclass(frozen=True)
class Readable:
    item: Item
    digest: bytes  # of CLIP's input: equal for identical pictures in different files
    is_thumbnail: bool


def picture_of(item: Item) -> Image.Image:
    return load_picture(item.source if isinstance(item.source, Path) else Image.fromarray(item.source))


def first_picture_of(item: Item) -> Image.Image:
    """Reduced as it was when format 1 recorded which pictures a model had been trained on."""
    picture = picture_of(item)
    if min(picture.size) < FIRST_WORKING_SIDE or not isinstance(item.source, Path):
        return picture
    with Image.open(item.source) as opened:
        whole = srgb_on_white(reduced(ImageOps.exif_transpose(opened), 1), opened.info.get("icc_profile"), None)
    return whole.reduce(min(whole.size) // FIRST_WORKING_SIDE)


def ahead(read: Callable[[S], T], items: Sequence[S], title: str) -> Iterator[T]:
    with (
        workers(most_streams()) as pool,
        tqdm(desc=title, total=len(items), unit="picture", leave=False, disable=None) as progress,
    ):
        for start in range(0, len(items), AHEAD):
            yield from list(pool.map(read, batch := items[start : start + AHEAD]))
            progress.update(len(batch))


def readable(
    items: Sequence[Item], backbone: Backbone, load: Callable[[Item], Image.Image] = picture_of
) -> list[Readable]:
    """The others are named, and skipped."""

    def read(item: Item) -> Readable | None:
        try:
            picture = load(item)
        except PictureError as error:
            say(f"Skipped {item.source}: {error}")
            return None
        pixels = backbone.normalise(backbone.view(picture, WHOLE.pixels(picture.size)))
        return Readable(item, hashlib.sha256(pixels.numpy().tobytes()).digest()[:12], is_thumbnail(picture))

    return list(filter(None, ahead(read, items, "Reading")))


def encode(
    items: Sequence[Item],
    backbone: Backbone,
    locator: Locator | None,
    known: Mapping[str, Tensor],
    cache: Path | None = None,
) -> Features:
    """`known` holds CLIP's embeddings of whole pictures, by `file_key`."""
    fresh: set[int] = set()
    for encoder in (backbone, shared_patch_encoder()) if locator else (backbone,):
        encoder.prepare()
    with cached_encoders(cache) as stored:

        def features(item: Item) -> Features:
            def recall(fingerprint: str, pixels: np.ndarray, encode: Callable[[np.ndarray], Tensor]) -> Tensor:
                def afresh(pixels: np.ndarray) -> Tensor:
                    fresh.add(id(item))
                    return encode(pixels)

                return stored(fingerprint, pixels, afresh)

            sight = Sight(picture_of(item), recall=recall)
            if isinstance(item.source, Path) and file_key(item.source) in known:
                sight.remember(backbone, known[file_key(item.source)][None])
            return focus_on(sight, backbone, locator).features

        result = collected(ahead(features, items, "Encoding"), len(items))
    say(f"Embedded {len(fresh)} pictures; {len(items) - len(fresh)} came from the cache.")
    return result


def collected(rows: Iterable[Features], count: int) -> Features:
    """Copied into place one by one: kept in a list, small tensors pin the heap."""
    columns: list[Tensor] = []
    for index, row in enumerate(rows):
        tensors = [row.embeddings, *(vars(row.regions).values() if row.regions else ())]
        columns = columns or [tensor.new_empty(count, *tensor.shape[1:]) for tensor in tensors]
        for column, tensor in zip(columns, tensors, strict=True):
            column[index] = tensor[0]
    return Features(columns[0], Regions(*columns[1:]) if columns[1:] else None)
