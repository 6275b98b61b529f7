"""A server on loopback under a crowd, a greedy client, cut uploads and pictures near the limit."""

import math
import statistics
import struct
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from gradio_client.utils import Status
from PIL import Image

from ipcqa_core.explainer import Explainer
from ipcqa_core.models.folder import SHIPPED
from ipcqa_core.vision.pictures import MAX_PIXELS
from ipcqa_train.benchmarks.figures import Figure, median_seconds
from ipcqa_train.benchmarks.serving import cut_upload, megabytes, page_request, page_upload, running_server
from ipcqa_train.benchmarks.speed import photos

VISITORS, UPLOADS, PICTURES = 32, 300, 45
GREEDY_PHOTOS, ROUNDS = 60, 7
CUT_UPLOADS, CUT_BYTES = 20, 20 * 2**20
NEAR_LIMIT = MAX_PIXELS - 1_000_000


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        work, stored = Path(folder), Path(folder) / "server"
        paths = photos(work, PICTURES, (800, 600))
        with running_server(GRADIO_TEMP_DIR=str(stored)) as (address, process):
            yield from _crowd(address, process, paths, work)
            yield from _greedy_client(address, paths[0])
            yield from _cut_uploads(address, stored)
            yield from _near_limit(address, process, work)


def _crowd(address: str, process: psutil.Process, paths: list[Path], work: Path) -> Iterator[Figure]:
    """Every upload is a new file, and is checked against the library's result for that picture."""
    explainers = [Explainer.load(name) for name in SHIPPED]
    expected = [explainers[n % len(SHIPPED)].explain(path).to_dict() for n, path in enumerate(paths)]
    memory: list[float] = []

    def upload(client: Client, number: int) -> str:
        picture, bad = paths[number % PICTURES].read_bytes(), number % 10 == 9
        (path := work / f"upload-{number}.jpg").write_bytes(
            (b"", picture[:3000], b"text")[number % 3] if bad else picture
        )
        wanted = expected[number % PICTURES] | {"image": path.name}
        try:
            result = client.predict(handle_file(path), wanted["model"], 5, api_name="/explain")
        except AppError as error:
            return "refused" if bad and any(cause in str(error) for cause in ("empty", "cut off")) else "wrong"
        finally:
            memory.append(megabytes(process))
        return "right" if result == wanted and not bad else "wrong"

    def visit(visitor: int) -> list[str]:
        with closing(Client(address, verbose=False)) as client:
            return [upload(client, number) for number in range(visitor, UPLOADS, VISITORS)]

    start = time.perf_counter()
    with ThreadPoolExecutor(VISITORS) as pool:
        outcomes = Counter(outcome for visited in pool.map(visit, range(VISITORS)) for outcome in visited)
    yield Figure(f"{UPLOADS:,} uploads from {VISITORS} visitors at once", time.perf_counter() - start, "s")
    yield Figure("Got their own picture's result", outcomes["right"], "uploads")
    yield Figure("Bad, and refused with the cause", outcomes["refused"], "uploads")
    yield Figure("Anything else", outcomes["wrong"], "uploads")
    for share in (0.1, 0.5, 1.0):
        yield Figure(f"Memory after {share:.0%} of them", memory[round(share * len(memory)) - 1], "MB")


def _greedy_client(address: str, photo: Path) -> Iterator[Figure]:
    """Each upload is embedded anew. The ratio is how many times as long the second visitor waits."""
    with (
        httpx.Client(base_url=address, timeout=120) as page,
        closing(Client(address, verbose=False)) as api,
        closing(Client(address, verbose=False, max_workers=GREEDY_PHOTOS + 1)) as greedy,
    ):

        def send(**request: Any) -> object:
            return page_request(page, model="cub", length=5, **request)["result"]

        visits: dict[str, Callable[[], object]] = {
            "on the page": lambda: send(action="explain", picture=page_upload(page, photo)),
            "through the API": lambda: api.predict(handle_file(photo), "cub", 5, api_name="/explain"),
            "downloading a PNG": lambda: send(action="export", format="png", picture={"example": "rock_wren"}),
        }
        for name, visit in visits.items():
            (alone,) = median_seconds(visit, rounds=ROUNDS)
            jobs = [greedy.submit(handle_file(photo), "cub", 5, api_name="/explain") for _ in range(GREEDY_PHOTOS)]
            while not all(job.done() or job.status().code == Status.PROCESSING for job in jobs):
                time.sleep(0.05)
            waits: list[float] = []
            while not waits or (len(waits) < ROUNDS and not all(job.done() for job in jobs)):
                waits += median_seconds(visit, rounds=1, warm_up=False)
            wait([job.future for job in jobs])
            behind = f"behind one client's {GREEDY_PHOTOS} photos"
            yield Figure(f"A visitor {name}, alone", 1000 * alone, "ms", behind, 1000 * statistics.median(waits))
            yield Figure("The same", 1000 * alone, "ms", "the longest wait behind them", 1000 * max(waits))


def _cut_uploads(address: str, stored: Path) -> Iterator[Figure]:
    def files() -> set[Path]:
        return {path for path in stored.rglob("*") if path.is_file()}

    before = files()
    for _ in range(CUT_UPLOADS):
        cut_upload(address, CUT_BYTES)
    time.sleep(1)
    yield Figure(f"Left on disk by {CUT_UPLOADS} cut uploads", len(files() - before), "files")


def _write_square(mode: str, path: Path) -> None:
    side = math.isqrt(NEAR_LIMIT)
    Image.new(mode, (side, side)).save(path, compress_level=1)


def _write_cut_off(path: Path) -> None:
    _write_square("RGB", path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])


def _write_thin(path: Path) -> None:
    """A grey PNG one pixel wide, on which Pillow itself would spend gigabytes."""
    header = b"IHDR" + struct.pack(">IIB4x", 1, NEAR_LIMIT, 8)
    chunks = (header, b"IDAT" + zlib.compress(bytes(2 * NEAR_LIMIT), 1), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def _near_limit(address: str, process: psutil.Process, work: Path) -> Iterator[Figure]:
    pictures: list[tuple[str, str, Callable[[Path], None]]] = [
        ("transparent PNG", "png", partial(_write_square, "RGBA")),
        ("cut-off PNG", "png", _write_cut_off),
        ("16-bit PNG", "png", partial(_write_square, "I;16")),
        ("CMYK JPEG", "jpg", partial(_write_square, "CMYK")),
        ("PNG one pixel wide", "png", _write_thin),
    ]
    usual = megabytes(process)
    with httpx.Client(base_url=address, timeout=120) as page, ThreadPoolExecutor(1) as pool:
        for name, suffix, write in pictures:
            write(path := work / f"huge.{suffix}")
            reply = pool.submit(page_request, page, action="explain", model="cub", picture=page_upload(page, path))
            peak = usual
            while wait([reply], timeout=0.005).not_done:
                peak = max(peak, megabytes(process))
            outcome = "explained" if "result" in reply.result() else "refused"
            yield Figure(f"Peak memory for a {name} of {NEAR_LIMIT / 1e6:.0f} megapixels ({outcome})", peak, "MB")
            yield Figure("Memory before these pictures", usual, "MB", "after this one", megabytes(process))
