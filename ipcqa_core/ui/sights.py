"""The page's only way to embed a picture, and its cache of recent ones."""

import ctypes
import platform
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

import psutil

from ipcqa_core.errors import PictureError
from ipcqa_core.explainer import Explainer
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.ui.work_queue import WorkQueue
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.sight import Sight

CACHED_BYTES = 100_000_000
SLACK_BYTES = 50_000_000  # returning memory after every picture would slow the next one by 5 ms


class Sights:
    def __init__(self, queue: WorkQueue) -> None:
        self._queue, self._settled_bytes = queue, 0
        self._recent: OrderedDict[tuple[Path, Crop | None], Sight] = OrderedDict()

    async def get(self, visitor: Visitor, explainer: Explainer, find: Callable[[], Path], crop: Crop | None) -> Sight:
        key = (find(), crop)

        def look() -> Sight:
            # While this waited, another request may have embedded the picture, or the upload may have expired.
            try:
                return explainer.look(self._recent.get(key) or find(), crop)
            except PictureError as error:
                refusal = type(error)(str(error))  # without the traceback, which holds the decoded pixels
            finally:
                self._return_freed_memory()
            raise refusal

        sight = self._recent.get(key)
        sight = self._recent[key] = (
            sight if sight and explainer.has_seen(sight) else await self._queue.run(visitor, look)
        )
        self._recent.move_to_end(key)
        while sum(kept.bytes for kept in self._recent.values()) > CACHED_BYTES:
            self._recent.popitem(last=False)
        return sight

    def _return_freed_memory(self) -> None:
        """glibc would keep for good the gigabyte that decoding a huge picture took."""
        memory = psutil.Process().memory_info
        if memory().rss > self._settled_bytes + SLACK_BYTES and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
            self._settled_bytes = memory().rss
