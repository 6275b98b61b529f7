"""The gallery: bundled pictures, linked ones that are downloaded on request, or a folder of the user's own."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException
from itertools import count, islice
from pathlib import Path

from ipcqa_assets import EXAMPLES
from ipcqa_core.errors import IpcqaError, PictureError, UsageError
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.terminal import printable, say
from ipcqa_core.support.walking import files_under
from ipcqa_core.support.web import ThrottledError, fetch
from ipcqa_core.vision.pictures import MAX_BYTES, load_picture, may_be_picture

# Wikimedia throttles originals, and refuses all but a few widths. This page redirects to the thumbnail, wherever
# those are kept, or to the original if that is smaller.
THUMBNAIL = "https://commons.wikimedia.org/wiki/Special:FilePath/{name}?width=960"
MAX_EXAMPLES = 50  # the page carries a thumbnail of each


@dataclass(frozen=True)
class Example:
    id: str
    model: str  # empty until one is chosen for a user's picture
    label: str
    credit: str
    source: str
    path: Path

    @property
    def is_own(self) -> bool:
        return not self.credit


def _listed(name: str, folder: Path) -> Iterator[Example]:
    with (EXAMPLES / name).open(encoding="utf-8", newline="") as credits:
        for row in csv.DictReader(credits):
            file, credit = Path(row["file"]), f"{row['author']}, {row['licence']}"
            yield Example(file.stem, file.parent.name, row["class"], credit, row["source"], folder / file)


def linked_examples() -> list[Example]:
    return list(_listed("linked.csv", cache_folder("examples", create=False)))


def gallery() -> list[Example]:
    downloaded = [example for example in linked_examples() if example.path.exists()]
    return downloaded + list(_listed("credits.csv", EXAMPLES))


def own_examples(folder: Path) -> list[Example]:
    """In the order of their names. Each is called after its class folder, or else after its file."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. --examples takes a folder of pictures.")
    paths = list(islice(filter(may_be_picture, files_under(folder)), MAX_EXAMPLES + 1))
    if len(paths) > MAX_EXAMPLES:
        raise UsageError(f"{folder} holds over {MAX_EXAMPLES} pictures, the limit. Copy a few into another folder.")
    examples: dict[str, Example] = {}
    for path in paths:
        try:
            load_picture(path)
        except PictureError as error:
            say(f"Skipped {path}: {error}")
            continue
        name = path.relative_to(folder).with_suffix("").parts[0]
        stem = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40] or "example"  # safe in an address and on any disk
        key = next(f"{stem}-{number}" for number in count(1) if f"{stem}-{number}" not in examples)
        examples[key] = Example(key, "", printable(name).replace("_", " "), "", "", path)
    if not examples:
        raise UsageError(f"{folder} holds no picture that can be read, such as a JPEG, PNG or HEIC file.")
    return list(examples.values())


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
