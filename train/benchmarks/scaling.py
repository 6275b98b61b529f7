"""How `ipcqa train` grows with the number of pictures."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from ipcqa_core.errors import IpcqaError, UsageError
from ipcqa_train.benchmarks.figures import Figure
from ipcqa_train.benchmarks.serving import megabytes
from ipcqa_train.data.folders import list_folder

PER_CLASS = (40, 400)


def measure(pictures: Path | None, questions: Path | None) -> Iterator[Figure]:
    if pictures is None or questions is None:
        raise UsageError("The training benchmark needs --pictures and --questions.")
    listing = list_folder(pictures)
    most = max(Counter(item.class_id for item in listing.train).values())
    for size in sorted({min(size, most) for size in PER_CLASS}):
        with tempfile.TemporaryDirectory() as work:
            copied = 0
            for name in listing.class_ids:
                (folder := Path(work, "pictures", name)).mkdir(parents=True)
                for item in [item for item in listing.train if item.class_id == name][:size]:
                    shutil.copy(str(item.source), folder / str(copied := copied + 1))
            model = str(Path(work, "model"))
            seconds, peak = _run(Path(work), "train", f"{work}/pictures", "--questions", str(questions), "--out", model)
            evaluating, _ = _run(Path(work), "evaluate", model)
        yield Figure(f"Training on {copied:,} pictures, nothing cached", seconds, "s")
        yield Figure("Its peak memory", peak, "MB")
        yield Figure("Evaluating it", evaluating, "s")


def _run(work: Path, *command: str) -> tuple[float, float]:
    environment, start, peak = os.environ | {"IPCQA_CACHE": str(work / "cache")}, time.perf_counter(), 0.0
    with subprocess.Popen([sys.executable, "-m", "ipcqa_core", *command], env=environment, stdout=sys.stderr) as run:
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, megabytes(psutil.Process(run.pid)))
            time.sleep(0.1)
    if run.returncode:
        raise IpcqaError(f"`ipcqa {command[0]}` failed.")
    return time.perf_counter() - start, peak
