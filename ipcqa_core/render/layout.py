"""Where things go on the photograph. The page and the figures draw the same layout."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ipcqa_core.methods.record import ExplanationRecord, Step
from ipcqa_core.vision.framing import Box

Point = tuple[float, float]
PIN = 0.09  # the room that a pin takes, as a share of the window's side
SMALL_SUBJECT = 0.5  # of the picture's shorter edge
SMALL_WINDOW = 0.45  # of its area
LARGE_SUBJECT = 0.7  # of its area
CLOSE_UP = 0.26  # of the subject's longer edge
_GRID = np.array([(x / 40, y / 40) for x in range(41) for y in range(41)])


@dataclass(frozen=True)
class Pin:
    """As shares of the window."""

    spot: Point  # the part
    head: Point  # the number, which gives way to earlier ones


@dataclass(frozen=True)
class Layout:
    size: tuple[int, int]
    subject: Box
    window: Box  # the square on show; it reaches beyond a picture that is too narrow for its subject

    @classmethod
    def of(cls, explanation: ExplanationRecord) -> "Layout":
        return cls.around(explanation.preview.picture.size, explanation.subject, explanation.box)

    @classmethod
    def around(cls, size: tuple[int, int], found: Box | None, seen: Box) -> "Layout":
        subject = found or seen
        extent = _longer_edge(subject, size)
        if extent < SMALL_SUBJECT * min(size):
            side = 1.45 * extent
        else:
            side = min(max(extent * (1.08 if found else 1), min(size)), max(size))
        return cls(size, subject, _square(_centre(subject), side, size))

    @property
    def enlarged(self) -> bool:
        return self.window.area < SMALL_WINDOW

    @property
    def outlined(self) -> bool:
        """Whether the subject leaves room for another."""
        return self.subject.area < LARGE_SUBJECT

    def close_up(self, point: Point | None) -> Box:
        """The part, or all of the subject for a question about all of it."""
        side = _longer_edge(self.subject, self.size) * (CLOSE_UP if point else 1)
        return _square(point or _centre(self.subject), side, self.size)

    def in_window(self, x: float, y: float) -> Point:
        left, top, right, bottom = self.window
        return (x - left) / (right - left), (y - top) / (bottom - top)

    def pins(self, steps: tuple[Step, ...]) -> list[Pin | None]:
        spots = [self.in_window(*step.point) if step.point else None for step in steps]
        heads = iter(spread(tuple(filter(None, spots))))
        return [Pin(spot, next(heads)) if spot else None for spot in spots]


def has_parts(explanation: ExplanationRecord) -> bool:
    return any(step.point for step in explanation.stages[-1].steps)


@lru_cache(maxsize=256)
def spread(spots: tuple[Point, ...]) -> tuple[Point, ...]:
    """The nearest free place for each in turn, so that a new pin never moves an earlier one."""
    if not spots:
        return ()
    taken, spot = spread(spots[:-1]), spots[-1]
    if _free(np.array([spot]), taken)[0]:
        return *taken, spot
    detours = _distances(_GRID, spot) - _distances(_GRID, (0.5, 0.5)) / 3  # outwards, a pin hides less of the subject
    x, y = _GRID[np.where(_free(_GRID, taken), detours, np.inf).argmin()].tolist()
    return *taken, (x, y)


def _free(places: np.ndarray, taken: tuple[Point, ...]) -> np.ndarray:
    """For each of (N, 2): whether a pin there lies in the window, and clear of the others."""
    free = np.maximum(*abs(places.T - 0.5)) <= (1 - PIN) / 2
    for other in taken:
        free &= _distances(places, other) >= PIN
    return free


def _distances(places: np.ndarray, point: Point) -> np.ndarray:
    return np.sqrt((places[:, 0] - point[0]) ** 2 + (places[:, 1] - point[1]) ** 2)


def _centre(box: Box) -> Point:
    return (box.left + box.right) / 2, (box.top + box.bottom) / 2


def _longer_edge(box: Box, size: tuple[int, int]) -> float:
    return max((box.right - box.left) * size[0], (box.bottom - box.top) * size[1], 1)


def _square(centre: Point, side: float, size: tuple[int, int]) -> Box:
    """`side` is in pixels. Pushed inside the picture, or centred on it where it is the larger."""
    spans = [side / extent for extent in size]
    left, top = (
        min(max(middle - span / 2, 0), 1 - span) if span <= 1 else (1 - span) / 2
        for middle, span in zip(centre, spans, strict=True)
    )
    return Box(left, top, left + spans[0], top + spans[1])
