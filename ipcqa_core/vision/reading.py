"""Many pictures, several at a time: a core for each is faster than all cores for each in turn."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.pictures import PictureSource
from ipcqa_core.vision.sight import Sight, sight_of
from ipcqa_core.vision.threads import most_streams, workers

Source = TypeVar("Source", bound=PictureSource | Sight)
T = TypeVar("T")
AHEAD = 2  # pictures for each stream


def work_ahead(
    images: Iterable[Source], work: Callable[[Sight], T], crop: Crop | None = None
) -> Iterator[tuple[Source, T | PictureError]]:
    """Each picture with the result or its error, in order."""
    if _is_single(images):
        raise UsageError("Pass several pictures, such as a list or sorted(Path(folder).glob('*.jpg')).")

    def finish(sight: Sight | PictureError) -> T | PictureError:
        return work(sight) if isinstance(sight, Sight) else sight

    if isinstance(images, Sized) and len(images) == 1:
        yield from ((image, finish(_read(image, crop))) for image in images)
        return
    decoder = ThreadPoolExecutor(1)  # one large picture can take most of a gigabyte to decode
    streams = workers(most_streams())

    def start(image: Source) -> tuple[Source, Future[T | PictureError]]:
        reading = decoder.submit(_read, image, crop)
        if not isinstance(image, str | os.PathLike | bytes):
            reading.result()  # for its next picture, a generator may close this one or reuse its array
        return image, streams.submit(lambda: finish(reading.result()))

    failures: list[Exception] = []

    def until_failure() -> Iterator[Source]:
        try:
            yield from images
        except Exception as error:  # raised once the pictures before it have had their turn
            failures.append(error)

    try:
        started = map(start, until_failure())
        waiting = deque(islice(started, AHEAD * most_streams()))
        while waiting:
            image, result = waiting.popleft()
            yield image, result.result()
            waiting.extend(islice(started, 1))
        if failures:
            raise failures[0]
    finally:
        for pool in (decoder, streams):
            pool.shutdown(wait=False, cancel_futures=True)


def _read(image: PictureSource | Sight, crop: Crop | None) -> Sight | PictureError:
    try:
        return sight_of(image, crop)
    except PictureError as error:
        return PictureError(str(error))  # without the traceback, which holds the file's content


def _is_single(images: object) -> bool:
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        return images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
    return isinstance(images, str | bytes | bytearray | memoryview) or not isinstance(images, Iterable)
