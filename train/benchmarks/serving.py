"""Start-up time, memory and the page's speed, of a server started here on loopback."""

import http.client
import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil
from gradio_client import Client, handle_file

from ipcqa_core.choosing import AUTO
from ipcqa_core.errors import IpcqaError
from ipcqa_core.models.folder import SHIPPED
from ipcqa_core.render.files import MEDIA_TYPES
from ipcqa_train.benchmarks.figures import Figure, median_seconds
from ipcqa_train.benchmarks.speed import photos

START_SECONDS = 180
PERCHES = ("bollard", "trellis", "gutter", "pylon", "canoe", "scarecrow", "sundial", "buoy", "gatepost", "anvil")
COMPARED = ("ip-omp-conceptqa-paper", "ip-omp-sparsecode")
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


def page_request(client: httpx.Client, session: str = "benchmark", **request: Any) -> dict[str, Any]:
    """What the page sends."""
    return client.post("gradio_api/respond", params={"session": session}, json=request).raise_for_status().json()


def page_upload(client: httpx.Client, path: Path) -> dict[str, str]:
    """The `picture` of a page's request."""
    reply = client.post("gradio_api/upload", files={"files": (path.name, path.read_bytes())})
    return {"upload": reply.raise_for_status().json()[0]}


def cut_upload(address: str, size: int) -> None:
    """Announces twice `size` bytes, and hangs up halfway."""
    server = httpx.URL(address)
    form = b'--cut\r\nContent-Disposition: form-data; name="files"; filename="cut.jpg"\r\n\r\n'
    with closing(http.client.HTTPConnection(server.host, server.port)) as connection:
        headers = {"Content-Type": "multipart/form-data; boundary=cut", "Content-Length": str(2 * size)}
        connection.request("POST", "/gradio_api/upload", form + bytes(size), headers)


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
    """Each action on an upload, beside the time from sending that upload to its first row."""
    request: dict[str, Any] = {"action": "explain", "model": AUTO, "length": 5}
    wordings = (f"is it on a {thing}" for thing in itertools.cycle(PERCHES))  # a text is embedded only once
    with (
        running_server() as (address, _),
        httpx.Client(base_url=address, timeout=60) as client,
        closing(Client(address, verbose=False)) as api,
        tempfile.TemporaryDirectory() as folder,
    ):
        (photo,) = photos(Path(folder), 1, (1024, 768))

        def send(**changes: Any) -> Any:
            return page_request(client, **request | changes)["result"]

        def first() -> None:
            request["picture"] = page_upload(client, photo)
            request["window"] = send(window=None)["window"]  # the page keeps the photo

        first()
        steps = send()["stages"][4]["steps"]
        flipped = [[steps[1]["question"], not steps[1]["answer"]]]
        jobs: dict[str, Callable[[], object]] = {
            "Correcting an answer": partial(send, corrections=flipped, keep=[step["question"] for step in steps]),
            "Another method": partial(send, method="evidence"),
            "Another model": partial(send, model="cifar100"),
            "Why not": partial(send, action="why_not", rival="Mallard"),
            "A free question": lambda: send(action="ask", question=next(wordings)),
            "Compare, two methods": lambda: [send(model="cub", method=name) for name in COMPARED],
            **{f"Download as {kind.upper()}": partial(send, action="export", format=kind) for kind in MEDIA_TYPES},
            "The API": lambda: api.predict(handle_file(photo), AUTO, 5, api_name="/explain"),
        }
        baseline, *times = median_seconds(first, *jobs.values(), rounds=len(PERCHES) - 1)
    for work, seconds in zip(jobs, times, strict=True):
        yield Figure(work, 1000 * seconds, "ms", "upload to first row", 1000 * baseline)
