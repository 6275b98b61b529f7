"""The gallery: bundled pictures, and linked ones that are downloaded on request."""

import csv
import io
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from ipcqa_assets import EXAMPLES
from ipcqa_core.errors import IpcqaError
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.terminal import say
from ipcqa_core.support.web import USER_AGENT
from ipcqa_core.vision.pictures import MAX_BYTES, load_picture


@dataclass(frozen=True)
class Example:
    id: str
    model: str
    label: str
    credit: str
    source: str
    path: Path


def _listed(name: str, folder: Path) -> Iterator[Example]:
    with (EXAMPLES / name).open(encoding="utf-8", newline="") as credits:
        for row in csv.DictReader(credits):
            file, credit = Path(row["file"]), f"{row['author']}, {row['licence']}"
            # A Space's export puts the downloaded pictures beside the bundled ones.
            path = EXAMPLES / file if (EXAMPLES / file).exists() else folder / file
            yield Example(file.stem, file.parent.name, row["class"], credit, row["source"], path)


def linked_examples() -> list[Example]:
    return list(_listed("linked.csv", cache_folder("examples", create=False)))


def gallery() -> list[Example]:
    downloaded = [example for example in linked_examples() if example.path.exists()]
    return downloaded + list(_listed("credits.csv", EXAMPLES))


def download_example(example: Example) -> None:
    """Stores a copy of working size without metadata: the originals are up to tens of megabytes."""
    request = urllib.request.Request(example.source, headers={"User-Agent": USER_AGENT})
    try:
        with urllib.request.urlopen(request, timeout=30) as reply, tempfile.TemporaryDirectory() as work:
            (original := Path(work) / "original").write_bytes(reply.read(MAX_BYTES + 1))
            picture = load_picture(original)
    except (OSError, HTTPException, IpcqaError) as error:
        raise IpcqaError(f"{example.source} could not be downloaded: {error}") from error
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=95)
    write_atomically(example.path, content.getvalue())


def download_linked() -> None:
    """One failure does not stop the others, and a second run fetches only what is missing."""
    failures = []
    for example in linked_examples():
        try:
            if not example.path.exists():
                download_example(example)
            say(f"{example.label} ({example.credit}): {example.path}")
        except IpcqaError as error:
            failures.append(str(error))
    if failures:
        raise IpcqaError("\n".join([*failures, "Check the network, and run the command again."]))
