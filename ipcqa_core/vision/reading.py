"""Many pictures, decoded while the encoders work on the one before."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.pictures import PictureSource
from ipcqa_core.vision.sight import Sight, sight_of

Source = TypeVar("Source", bound=PictureSource | Sight)
AHEAD = 4


def read_ahead(images: Iterable[Source], crop: Crop | None = None) -> Iterator[tuple[Source, Sight | PictureError]]:
    """Each picture with its sight or its error, in order."""
    if _is_single(images):
        raise UsageError("Pass several pictures, such as a list or sorted(Path(folder).glob('*.jpg')).")
    decoder = ThreadPoolExecutor(1)  # one large picture can take most of a gigabyte to decode

    def start(image: Source) -> tuple[Source, Future[Sight | PictureError]]:
        reading = decoder.submit(_read, image, crop)
        if not isinstance(image, str | os.PathLike | bytes):
            reading.result()  # for its next picture, a generator may close this one or reuse its array
        return image, reading

    try:
        started = map(start, images)
        waiting = deque(islice(started, AHEAD))
        while waiting:
            image, reading = waiting.popleft()
            yield image, reading.result()
            waiting.extend(islice(started, 1))
    finally:
        decoder.shutdown(wait=False, cancel_futures=True)


def _read(image: PictureSource | Sight, crop: Crop | None) -> Sight | PictureError:
    try:
        return sight_of(image, crop)
    except PictureError as error:
        return PictureError(str(error))  # without the traceback, which holds the file's content


def _is_single(images: object) -> bool:
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        return images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
    return isinstance(images, str | bytes | bytearray | memoryview) or not isinstance(images, Iterable)
