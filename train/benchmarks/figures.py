"""One measured figure, and how to time two things fairly."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    against: str = ""
    baseline: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.baseline is None else self.baseline / self.value

    def __str__(self) -> str:
        ours = f"{self.work}: {self.value:.4g} {self.unit}"
        return (
            ours
            if self.baseline is None
            else f"{ours}; {self.against}: {self.baseline:.4g} {self.unit}; {self.ratio:.2f}×"
        )


def median_seconds(*jobs: Callable[[], object], rounds: int, warm_up: bool = True) -> list[float]:
    """The jobs take turns, so that a busy moment hits them alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + warm_up):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[warm_up:]) for taken in times]
