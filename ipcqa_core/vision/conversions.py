"""The converted encoders on disk. OpenVINO runs damaged weights without a word, so each file has a checksum."""

import gc
import hashlib
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import constants

from ipcqa_core.errors import BackboneError
from ipcqa_core.support.memory import release_freed
from ipcqa_core.support.scratch import remove, scratch_path
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.toolkit import openvino

GRAPH, WEIGHTS = "encoder.xml", "encoder.bin"
UNUSED_SECONDS = 60 * 24 * 3600


def conversion(name: str, convert: Callable[[], Any]) -> Path:
    """The folder of an intact conversion. It lies beside the Hub's downloads, from which it is made."""
    root = Path(constants.HF_ASSETS_CACHE, "ipcqa", "encoders", "openvino")
    folder = root / f"{_digest(openvino().__version__)}-{_digest(name)}"
    if not _is_whole(folder):
        try:
            root.mkdir(parents=True, exist_ok=True)
            with FileLock(root / "lock"):
                if not _is_whole(folder):  # another process may have made it meanwhile
                    _rebuild(folder, convert)
        except OSError as error:
            raise BackboneError(
                f"The encoder cannot be prepared in {root}: {error.strerror or error}. "
                "Set HF_ASSETS_CACHE to a folder that you may write to, with 1 GB free."
            ) from error
    with suppress(OSError):  # a read-only cache serves what it has
        os.utime(folder)
    return folder


def drop_damaged(compiled: Path) -> bool:
    """From a folder in which OpenVINO keeps compiled networks. Whether it may now be used."""
    try:
        compiled.mkdir(exist_ok=True)
        for blob in compiled.glob("*.blob"):
            if not _is_intact(blob):
                _seal_of(blob).unlink(missing_ok=True)
                blob.unlink()
    except OSError:
        return False
    return True


def seal_new(compiled: Path) -> None:
    with suppress(OSError):
        for blob in compiled.glob("*.blob"):
            if not _seal_of(blob).exists():
                _seal(blob)


def _rebuild(folder: Path, convert: Callable[[], Any]) -> None:
    say("A prepared encoder is damaged. Preparing it again." if folder.exists() else "Preparing an encoder, once.")
    version = folder.name.partition("-")[0]
    for other in filter(Path.is_dir, list(folder.parent.iterdir())):
        if (
            other == folder
            or not other.name.startswith(version)
            or time.time() - other.stat().st_mtime > UNUSED_SECONDS
        ):
            remove(other)
    with scratch_path(folder.parent, "draft-") as draft:
        draft.mkdir()
        model = convert()
        try:
            openvino().save_model(model, draft / GRAPH, compress_to_fp16=False)
        except RuntimeError as error:
            raise OSError(f"is the disk full? {error}") from error
        for name in (GRAPH, WEIGHTS):
            _seal(draft / name)
        draft.rename(folder)
    del model
    gc.collect()  # the exported modules refer to each other
    release_freed()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _checksum(path: Path) -> bytes:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return b"%08x" % crc


def _seal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


def _seal(path: Path) -> None:
    _seal_of(path).write_bytes(_checksum(path))


def _is_intact(path: Path) -> bool:
    try:
        return _seal_of(path).read_bytes() == _checksum(path)
    except OSError:
        return False


def _is_whole(folder: Path) -> bool:
    return all(_is_intact(folder / name) for name in (GRAPH, WEIGHTS))
