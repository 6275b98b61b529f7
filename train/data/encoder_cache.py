"""Keeps the encoders' outputs between runs. The key is the very input, so it covers every step before the encoder."""

import hashlib
import sqlite3
import threading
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
    """A `Recall`, with a file for each encoder and precision. Safe to share between threads."""

    def __init__(self, folder: Path, connections: ExitStack) -> None:
        self._folder, self._connections = folder, connections
        self._stores: dict[str, sqlite3.Connection] = {}
        self._lock = threading.Lock()

    def __call__(self, fingerprint: str, pixels: np.ndarray, encode: Callable[[np.ndarray], Tensor]) -> Tensor:
        key = hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).digest()
        with self._lock:
            store = self._store(fingerprint)
            if found := store.execute("SELECT output FROM encoded WHERE input = ?", (key,)).fetchone():
                return torch.frombuffer(bytearray(found[0]), dtype=torch.float16)
        output = encode(pixels)
        with self._lock, store:
            store.execute("INSERT OR REPLACE INTO encoded VALUES (?, ?)", (key, output.numpy().tobytes()))
        return output

    def _store(self, fingerprint: str) -> sqlite3.Connection:
        if fingerprint not in self._stores:
            path = self._folder / f"{hashlib.sha256(fingerprint.encode()).hexdigest()[:16]}.sqlite"
            store = self._connections.enter_context(closing(sqlite3.connect(path, timeout=60, check_same_thread=False)))
            store.execute("PRAGMA synchronous = NORMAL")
            store.execute("PRAGMA journal_mode = WAL")
            store.execute("CREATE TABLE IF NOT EXISTS encoded (input BLOB PRIMARY KEY, output BLOB)")
            self._stores[fingerprint] = store
        return self._stores[fingerprint]
