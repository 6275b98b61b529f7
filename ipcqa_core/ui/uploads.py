"""The uploaded files: a private folder of bounded size, which keeps nothing for long."""

import asyncio
import os
import secrets
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from gradio_client.utils import strip_invalid_filename_characters

from ipcqa_core.errors import IpcqaError, PictureError
from ipcqa_core.support.scratch import clear_abandoned, remove, scratch_path

SWEEP_SECONDS, KEEP_SECONDS = 300, 2700
UNREAD_SECONDS = 120  # so long, an upload that has not been explained yet never gives way to another
LIMIT_MEGABYTES = 500
LEAST_BYTES = 2**18  # what any file counts as, so that their number is bounded too
FREED_BYTES = 100 * 2**20  # the largest file, which is on disk twice for a moment
PREFIX = "ipcqa-uploads-"
ONLY_UPLOADS = "Only uploaded files are accepted, not web addresses or paths on the server."
NO_ROOM = "Sorry, the server has no room for more uploads just now. Please try again in two minutes."


class ExpiredUpload(PictureError):
    """It was deleted for its age, for room, or with an earlier run of the server."""


class NoRoom(IpcqaError):
    """The folder or the disk is full."""


@dataclass(eq=False)
class Upload:
    address: str
    size: int = LEAST_BYTES
    path: Path | None = None  # None while it arrives
    stored: float = field(default_factory=time.monotonic)
    read: bool = False

    def older_than(self, seconds: float) -> bool:
        return self.path is not None and time.monotonic() - self.stored > seconds

    @property
    def spare(self) -> bool:
        return self.read or self.older_than(UNREAD_SECONDS)


class Uploads:
    """Changed only on the event loop."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder, self._limit = folder, limit
        self._uploads: list[Upload] = []  # oldest first

    def find(self, path: str) -> Path:
        """Looks only at the list, so that a caller learns nothing about the server's files."""
        for upload in list(self._uploads):
            if upload.path and str(upload.path) == path and upload.path.is_file():
                return upload.path
        if Path(path).parent.parent.name.startswith(PREFIX):
            raise ExpiredUpload("Your upload has expired. Please upload the picture again.")
        raise PictureError(ONLY_UPLOADS)

    def mark_read(self, path: str) -> None:
        for upload in self._uploads:
            upload.read |= str(upload.path) == path

    @contextmanager
    def arriving(self, address: str) -> Iterator[Upload]:
        self._uploads.append(upload := Upload(address))
        try:
            yield upload
        except OSError as error:  # a full disk or quota: what we can spare makes room for the next try
            target = _size(self._uploads) - upload.size - FREED_BYTES
            self._delete_spare(lambda: _size(self._uploads) > target)
            raise NoRoom(NO_ROOM) from error
        finally:
            if upload.path is None:
                self._uploads.remove(upload)

    def grow(self, upload: Upload, size: int) -> None:
        """No address may pin more than half of the folder, so that it cannot keep the others out."""
        upload.size = max(size, LEAST_BYTES)
        pinned = [other for other in self._uploads if not other.spare]
        own = [other for other in pinned if other.address == upload.address]
        if _size(pinned) > self._limit or _size(own) > self._limit / 2:
            raise NoRoom(NO_ROOM)
        self._delete_spare(lambda: _size(self._uploads) > self._limit)

    async def store(self, upload: Upload, name: str, content: BinaryIO) -> Path:
        name = strip_invalid_filename_characters(Path(name).name)
        path = self.folder / secrets.token_hex(16) / (name if name.strip(". ") else "picture")

        def write() -> None:
            path.parent.mkdir(mode=0o700, parents=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

        try:
            await asyncio.to_thread(write)
        except BaseException:
            remove(path.parent)
            raise
        upload.path, upload.stored = path, time.monotonic()
        return path

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            for upload in [upload for upload in self._uploads if upload.older_than(KEEP_SECONDS)]:
                self._delete(upload)
            await asyncio.to_thread(clear_abandoned, self.folder.parent, PREFIX)

    def _delete_spare(self, needed: Callable[[], bool]) -> None:
        """First the oldest of whoever holds the most."""
        while needed() and (spare := [upload for upload in self._uploads if upload.spare]):
            held: Counter[str] = Counter()
            for upload in self._uploads:
                held[upload.address] += upload.size
            self._delete(max(spare, key=lambda upload: held[upload.address]))

    def _delete(self, upload: Upload) -> None:
        self._uploads.remove(upload)
        if upload.path:
            remove(upload.path.parent)


def _size(uploads: list[Upload]) -> int:
    return sum(upload.size for upload in uploads)


@contextmanager
def private_uploads() -> Iterator[Uploads]:
    """Gradio's own folder is unbounded, is shared by every app and user on the machine, and outlives them."""
    parent = Path(os.environ.get("GRADIO_TEMP_DIR") or tempfile.gettempdir()).resolve()
    with scratch_path(parent, PREFIX) as folder:
        folder.mkdir(mode=0o700)
        yield Uploads(folder, int(os.environ.get("IPCQA_UPLOAD_LIMIT", LIMIT_MEGABYTES)) * 2**20)
