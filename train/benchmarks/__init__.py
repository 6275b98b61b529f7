"""`ipcqa benchmark`: speed and memory, each figure beside its baseline from the same run."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from ipcqa_core.errors import UsageError
from ipcqa_train.benchmarks.figures import Figure


def run_benchmarks(
    names: Sequence[str],
    pictures: Path | None,
    questions: Path | None,
    embeddings: Path | None,
    per_class: int | None,
    as_json: bool,
) -> None:
    from ipcqa_train.benchmarks import load, precision, scaling, serving, speed

    suites: dict[str, Callable[[], Iterator[Figure]]] = {
        "speed": lambda: itertools.chain(speed.measure(), serving.measure_page()),
        "library": speed.measure_library,
        "page": serving.measure_page,
        "processors": speed.measure_processors,
        "start": serving.measure_start,
        "load": load.measure,
        "training": lambda: scaling.measure(pictures, questions),
        "precision": lambda: precision.measure(pictures, embeddings, per_class),
    }
    if unknown := [name for name in names if name not in suites]:
        raise UsageError(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(suites)}.")
    figures = []
    for name in names:
        for figure in suites[name]():
            figures.append(asdict(figure) | {"ratio": figure.ratio})
            if not as_json:
                print(figure, flush=True)
    if as_json:
        print(json.dumps(figures))
