"""The gallery: bundled pictures, and linked ones that are downloaded on request."""

import csv
import io
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from ipcqa_assets import EXAMPLES
from ipcqa_core.errors import IpcqaError, PictureError
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.terminal import say
from ipcqa_core.support.web import ThrottledError, fetch
from ipcqa_core.vision.pictures import MAX_BYTES, load_picture

# Wikimedia throttles originals, and refuses all but a few widths. This page redirects to the thumbnail, wherever
# those are kept, or to the original if that is smaller.
THUMBNAIL = "https://commons.wikimedia.org/wiki/Special:FilePath/{name}?width=960"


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
    """Stores a copy of working size without metadata."""
    address = THUMBNAIL.format(name=example.source.rpartition("/")[2])
    try:
        with tempfile.TemporaryDirectory() as work:
            (thumbnail := Path(work) / "thumbnail").write_bytes(fetch(address, MAX_BYTES + 1))
            picture = load_picture(thumbnail)
    except (OSError, HTTPException, PictureError) as error:
        raise IpcqaError(f"{address} could not be downloaded: {error}") from error
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=95)
    write_atomically(example.path, content.getvalue())


def download_linked() -> None:
    """One failure does not stop the others, and a second run fetches only what is missing."""
    failures: list[str] = []
    for example in linked_examples():
        try:
            if not example.path.exists():
                download_example(example)
            say(f"{example.label} ({example.credit}): {example.path}")
        except ThrottledError as error:
            raise IpcqaError("\n".join([*failures, f"{error} Run the command again after that."])) from error
        except IpcqaError as error:
            failures.append(str(error))
    if failures:
        raise IpcqaError("\n".join([*failures, "Check the network, and run the command again."]))
