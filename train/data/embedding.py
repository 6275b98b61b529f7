"""Embeds many pictures. The cache is keyed by content, so nothing is embedded twice, even after a move."""

import hashlib
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.errors import PictureError
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.pictures import check_file, load_picture
from ipcqa_train.data.folders import Item

BATCH = {"cpu": 8, "cuda": 128}


@dataclass(frozen=True)
class Embedded:
    item: Item
    digest: bytes  # of the encoder's input: equal for identical pictures in different files
    vector: np.ndarray


@dataclass(frozen=True)
class Outcome:
    pictures: list[Embedded]
    unreadable: list[tuple[Item, str]]
    fresh: int  # how many were not in the cache


def embed_items(items: Sequence[Item], backbone: Backbone, cache: Path | None = None) -> Outcome:
    identity = backbone.identity
    name = hashlib.sha256(f"{identity}@{identity.revision}".encode()).hexdigest()[:16]
    pictures: list[Embedded] = []
    unreadable: list[tuple[Item, str]] = []
    fresh, size = 0, BATCH[backbone.device]
    with (
        closing(sqlite3.connect(cache or cache_folder("embeddings") / f"{name}.sqlite", timeout=60)) as store,
        ThreadPoolExecutor(min(torch.get_num_threads(), 8)) as decoders,
        tqdm(desc="Embedding", total=len(items), unit="picture", disable=None) as progress,
    ):
        store.execute("PRAGMA synchronous = NORMAL")
        store.execute("PRAGMA journal_mode = WAL")
        store.execute("CREATE TABLE IF NOT EXISTS pictures (content BLOB PRIMARY KEY, digest BLOB, vector BLOB)")

        def lookup(key: bytes | str) -> tuple[bytes, bytes] | None:
            return store.execute("SELECT digest, vector FROM pictures WHERE content = ?", (key,)).fetchone()

        for start in range(0, len(items), size):
            batch = items[start : start + size]
            keys = [_content_key(item) for item in batch]
            new = {
                key: item for key, item in zip(keys, batch, strict=True) if isinstance(key, bytes) and not lookup(key)
            }
            decoded = dict(zip(new, decoders.map(lambda item: _pixels(item, backbone), new.values()), strict=True))
            if good := {key: pixels for key, pixels in decoded.items() if isinstance(pixels, Tensor)}:
                vectors = backbone.embed_pixels(torch.stack(list(good.values()))).numpy()
                digests = (hashlib.sha256(pixels.numpy().tobytes()).digest()[:12] for pixels in good.values())
                rows = zip(good, digests, (vector.tobytes() for vector in vectors), strict=True)
                store.executemany("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?)", rows)
                store.commit()
                fresh += len(good)
            for key, item in zip(keys, batch, strict=True):
                if found := lookup(key):
                    pictures.append(Embedded(item, found[0], np.frombuffer(found[1], np.float32)))
                else:
                    unreadable.append((item, key if isinstance(key, str) else str(decoded[key])))
            progress.update(len(batch))
    return Outcome(pictures, unreadable, fresh)


def _content_key(item: Item) -> bytes | str:
    """A hash, or why the file cannot be read."""
    if not isinstance(item.source, Path):
        return hashlib.sha256(item.source.tobytes()).digest()
    try:
        check_file(item.source)
        with item.source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except (PictureError, OSError) as error:
        return str(error)


def _pixels(item: Item, backbone: Backbone) -> Tensor | PictureError:
    try:
        return backbone.pixels(
            load_picture(item.source if isinstance(item.source, Path) else Image.fromarray(item.source))
        )
    except PictureError as error:
        return error
