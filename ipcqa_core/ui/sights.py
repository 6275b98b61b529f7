"""The page's only way to encode a picture, and its cache of recent ones."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from ipcqa_core.choosing import Chooser
from ipcqa_core.errors import PictureError
from ipcqa_core.explainer import Explainer
from ipcqa_core.support.memory import release_freed
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.ui.work_queue import WorkQueue
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.sight import Sight, sight_of

CACHED_BYTES = 100_000_000
SLACK_BYTES = 50_000_000  # returning memory after every picture would slow the next one by 5 ms


@dataclass
class Seen:
    """A sight, and the conclusions about it that need the encoders."""

    sight: Sight
    chosen: Explainer | None = None
    better: dict[Explainer, str | None] = field(default_factory=dict)


class Sights:
    def __init__(self, queue: WorkQueue, chooser: Chooser) -> None:
        self._queue, self._chooser, self._settled_bytes = queue, chooser, 0
        self._recent: OrderedDict[tuple[Path, Crop | None], Seen] = OrderedDict()

    async def get(
        self, visitor: Visitor, named: Explainer | None, find: Callable[[], Path], crop: Crop | None, advise: bool
    ) -> tuple[Explainer, Seen]:
        """Ready to be explained by the `named` model, or else the chosen one. `advise` fills in `better` for it."""
        key = (find(), crop)

        def look() -> tuple[Explainer, Seen]:
            # While this waited, another request may have encoded the picture, or the upload may have expired.
            try:
                seen = self._recent.get(key) or Seen(sight_of(find(), crop))
                if (explainer := named) is None:
                    explainer = seen.chosen = self._chooser.choose(seen.sight)
                    seen.better[explainer] = None
                explainer.look(seen.sight)
                if advise and explainer not in seen.better:
                    seen.better[explainer] = self._chooser.better_than(explainer, seen.sight)
                return explainer, seen
            except PictureError as error:
                refusal = type(error)(str(error))  # without the traceback, which holds the decoded pixels
            finally:
                self._return_freed_memory()
            raise refusal

        seen = self._recent.get(key)
        explainer = named or (seen.chosen if seen else None)
        if not (seen and explainer and explainer.has_seen(seen.sight) and (explainer in seen.better or not advise)):
            explainer, seen = await self._queue.run(visitor, look)
        self._recent[key] = seen
        self._recent.move_to_end(key)
        while sum(kept.sight.bytes for kept in self._recent.values()) > CACHED_BYTES:
            self._recent.popitem(last=False)
        return explainer, seen

    def _return_freed_memory(self) -> None:
        """glibc would keep for good the gigabyte that decoding a huge picture took."""
        memory = psutil.Process().memory_info
        self._settled_bytes = min(self._settled_bytes, memory().rss)
        if memory().rss > self._settled_bytes + SLACK_BYTES:
            release_freed()
            self._settled_bytes = memory().rss
