"""A bounded queue in front of one worker thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ipcqa_core.errors import IpcqaError

T = TypeVar("T")
BUSY = "Sorry, the server is busy with other visitors. Please try again in a few seconds."


class WorkQueue:
    """One job already fills the processor; more threads would only multiply the memory for decoding."""

    def __init__(self, limit: int) -> None:
        self.limit, self.waiting = limit, 0  # counted on the event loop, so without a lock
        self._worker = ThreadPoolExecutor(1)

    async def run(self, job: Callable[[], T]) -> T:
        if self.waiting >= self.limit:
            raise IpcqaError(BUSY)
        self.waiting += 1
        try:
            return await asyncio.wrap_future(self._worker.submit(job))
        finally:
            self.waiting -= 1
