"""Keeps the encoders' outputs between runs. The key is the very input, so it covers every step before the encoder."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_core.support.cache import cache_folder


@contextmanager
def cached_encoders(folder: Path | None = None) -> Iterator["EncoderCache"]:
    folder = folder or cache_folder("embeddings")
    with ExitStack() as connections:
        try:
            yield EncoderCache(folder, connections)
        except sqlite3.Error as error:
            raise DataError(
                f"The cache in {folder} cannot be used ({error}). Make room on its disk, delete it, or set IPCQA_CACHE."
            ) from error


class EncoderCache:
    """A `Recall`, with a file for each encoder and precision."""

    def __init__(self, folder: Path, connections: ExitStack) -> None:
        self._folder, self._connections = folder, connections
        self._stores: dict[str, sqlite3.Connection] = {}
        self.fresh = 0  # how many outputs were not in the cache

    def __call__(self, fingerprint: str, pixels: np.ndarray, encode: Callable[[np.ndarray], Tensor]) -> Tensor:
        store, key = self._store(fingerprint), hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).digest()
        if found := store.execute("SELECT output FROM encoded WHERE input = ?", (key,)).fetchone():
            return torch.frombuffer(bytearray(found[0]), dtype=torch.float16)
        output = encode(pixels)
        with store:
            store.execute("INSERT OR REPLACE INTO encoded VALUES (?, ?)", (key, output.numpy().tobytes()))
        self.fresh += 1
        return output

    def _store(self, fingerprint: str) -> sqlite3.Connection:
        if fingerprint not in self._stores:
            path = self._folder / f"{hashlib.sha256(fingerprint.encode()).hexdigest()[:16]}.sqlite"
            store = self._connections.enter_context(closing(sqlite3.connect(path, timeout=60)))
            store.execute("PRAGMA synchronous = NORMAL")
            store.execute("PRAGMA journal_mode = WAL")
            store.execute("CREATE TABLE IF NOT EXISTS encoded (input BLOB PRIMARY KEY, output BLOB)")
            self._stores[fingerprint] = store
        return self._stores[fingerprint]
