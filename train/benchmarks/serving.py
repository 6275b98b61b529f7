"""Start-up time, memory and behaviour under load, of a server started here on loopback."""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from ipcqa_core.errors import IpcqaError
from ipcqa_core.explainer import Explainer
from ipcqa_core.gallery import gallery
from ipcqa_core.models.folder import SHIPPED
from ipcqa_train.benchmarks.figures import Figure, median_seconds
from ipcqa_train.benchmarks.speed import photos

VISITORS, UPLOADS, PICTURES = 32, 1000, 45
START_SECONDS = 180
SERVE = (sys.executable, "-m", "ipcqa_core", "serve")


@contextmanager
def running_server(command: Sequence[str] = SERVE, **settings: str) -> Iterator[tuple[str, psutil.Process]]:
    """Yields its address once it serves the page. `settings` are environment variables."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)} | settings
    address, deadline = f"http://127.0.0.1:{port}/", time.monotonic() + START_SECONDS
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not _answers(address):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise IpcqaError("The server did not start.")
                time.sleep(0.05)
            yield address, psutil.Process(process.pid)
        finally:
            process.terminate()


def _answers(address: str) -> bool:
    try:
        with urllib.request.urlopen(address, timeout=10):
            return True
    except OSError:
        return False


def page_request(client: httpx.Client, **request: Any) -> dict[str, Any]:
    """What the page sends. Its one component is the first that Gradio numbers."""
    body = {"session_hash": "benchmark", "component_id": 1, "fn_name": "respond", "data": request}
    return client.post("gradio_api/component_server", json=body).raise_for_status().json()


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6


def measure_start() -> Iterator[Figure]:
    def import_libraries() -> None:
        # os._exit: the time that Python takes to shut down is no part of importing.
        subprocess.run([sys.executable, "-c", "import torch, open_clip, gradio, os; os._exit(0)"], check=True)

    (imports,), start = median_seconds(import_libraries, rounds=2), time.perf_counter()
    with running_server(HF_HUB_OFFLINE="1") as (address, process), tempfile.TemporaryDirectory() as folder:
        yield Figure(
            "First page, offline", time.perf_counter() - start, "s", "importing torch, open_clip, gradio", imports
        )
        client, (photo,) = Client(address, verbose=False), photos(Path(folder), 1, (4000, 3000))
        for model in SHIPPED:
            client.predict(handle_file(photo), model, 5, api_name="/explain")
        client.close()
        yield Figure("Memory after a 12-megapixel photo with each model", megabytes(process), "MB")


def measure_page() -> Iterator[Figure]:
    request: dict[str, Any] = {"action": "explain", "model": "cub", "picture": {"example": gallery()[0].id}}
    crops = ({"size": 1 - number / 1000} for number in itertools.count())
    with running_server() as (address, _), httpx.Client(base_url=address, timeout=60) as client:

        def send(**changes: Any) -> Any:
            return page_request(client, **request | changes)["result"]

        def first() -> None:
            request["crop"] = next(crops)  # not cached, as for a new picture
            send()

        step = send()["stages"][1]["steps"][1]
        changes: dict[str, dict[str, Any]] = {
            "Changing the model": {"model": "cifar100"},
            "Changing the method": {"method": "evidence"},
            "Correcting an answer": {"corrections": [[step["question"], not step["answer"]]]},
        }
        baseline, *times = median_seconds(first, *(partial(send, **change) for change in changes.values()), rounds=15)
    for work, seconds in zip(changes, times, strict=True):
        yield Figure(work, 1000 * seconds, "ms", "the first explanation", 1000 * baseline)


def measure_load() -> Iterator[Figure]:
    """Every upload is a new file, and is checked against the library's result for that picture."""
    with tempfile.TemporaryDirectory() as work, running_server() as (address, process):
        paths, explainers = photos(Path(work), PICTURES, (800, 600)), [Explainer.load(name) for name in SHIPPED]
        expected = [explainers[n % len(SHIPPED)].explain(path).to_dict() for n, path in enumerate(paths)]
        memory: dict[int, float] = {}

        def upload(client: Client, number: int) -> str:
            picture, bad = paths[number % PICTURES].read_bytes(), number % 10 == 9
            (path := Path(work) / f"upload-{number}.jpg").write_bytes(
                (b"", picture[:3000], b"text")[number % 3] if bad else picture
            )
            wanted = expected[number % PICTURES] | {"image": path.name}
            try:
                result = client.predict(handle_file(path), wanted["model"], 5, api_name="/explain")
            except AppError as error:
                return "refused" if bad and any(cause in str(error) for cause in ("empty", "cut off")) else "wrong"
            finally:
                memory[len(memory)] = megabytes(process)
            return "right" if result == wanted and not bad else "wrong"

        def visit(visitor: int) -> list[str]:
            client = Client(address, verbose=False)
            try:
                return [upload(client, number) for number in range(visitor, UPLOADS, VISITORS)]
            finally:
                client.close()

        start = time.perf_counter()
        with ThreadPoolExecutor(VISITORS) as pool:
            outcomes = Counter(outcome for visited in pool.map(visit, range(VISITORS)) for outcome in visited)
        yield Figure(f"{UPLOADS:,} uploads from {VISITORS} visitors at once", time.perf_counter() - start, "s")
        yield Figure("Got their own picture's result", outcomes["right"], "uploads")
        yield Figure("Bad, and refused with the cause", outcomes["refused"], "uploads")
        yield Figure("Anything else", outcomes["wrong"], "uploads")
        for share in (0.1, 0.5, 1.0):
            yield Figure(f"Memory after {share:.0%} of them", memory[round(share * len(memory)) - 1], "MB")
