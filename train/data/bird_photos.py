"""Photos of birds beyond CUB's: those that the project lists by their place on GitHub, and a user's own."""

from collections.abc import Collection, Mapping
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote

from tqdm import tqdm

from ipcqa_assets import QUESTIONS, rows_of
from ipcqa_core.errors import DataError
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.names import closest, plain
from ipcqa_core.support.terminal import say
from ipcqa_core.support.walking import files_under, visible
from ipcqa_core.support.web import fetch
from ipcqa_core.vision.pictures import MAX_BYTES
from ipcqa_train.data.folders import Item

LIST = QUESTIONS / "bird_photos.csv"
ADDRESS = "https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def listed_photos(split: str, class_ids: Collection[str], copy: Path | None, download: bool) -> list[Item]:
    """Each lies at OWNER/NAME/PATH, in the `copy` or else in the cache."""
    rows = [row for row in rows_of(LIST) if row["split"] == split and row["class"] in class_ids]
    items = []
    for row in tqdm(rows, "Fetching photos", leave=False, disable=None if download else True):
        name = Path(row["repository"], row["path"])
        path = copy / name if copy and (copy / name).exists() else cache_folder("data") / "bird_photos" / name
        if download and not path.exists():
            _download(ADDRESS.format(**row | {"path": quote(row["path"])}), path)
        if path.exists():
            items.append(Item(path, row["class"]))
    if len(items) < len(rows):
        say(f"{len(rows) - len(items):,} of the {len(rows):,} listed photos are missing, and are left out.")
    return items


def _download(address: str, path: Path) -> None:
    try:
        content = fetch(address, MAX_BYTES + 1)
    except (OSError, HTTPException) as error:
        if not (isinstance(error, HTTPError) and error.code in (404, 451)):  # a repository can be withdrawn
            raise DataError(
                f"{address} could not be downloaded ({error}). Run the command again, which goes on from here, "
                "or pass --data and --photos to download nothing."
            ) from error
    else:
        write_atomically(path, content)


def own_photos(folder: Path, labels: Mapping[str, str]) -> list[Item]:
    """From a subfolder for each species, beside any copy of the listed ones. `labels` holds the names by class id."""
    if not folder.is_dir():
        raise DataError(f"There is no folder {folder}. --photos takes a folder with a subfolder for each species.")
    known = {plain(name): class_id for class_id, label in labels.items() for name in (class_id, label)}
    owners, items = {row["repository"].partition("/")[0] for row in rows_of(LIST)}, []
    for species in sorted(path for path in folder.iterdir() if path.is_dir() and visible(path.name)):
        if plain(species.name) in known:
            items += [Item(path, known[plain(species.name)]) for path in files_under(species)]
        elif species.name not in owners:
            raise DataError(
                f'The table has no rows for "{species.name}" in {folder}. Add them with --questions. '
                f'The closest species is "{closest(species.name, list(labels.values()))}".'
            )
    if not items and not any((folder / owner).is_dir() for owner in owners):
        raise DataError(f"{folder} holds no photos in a subfolder that is named after a species.")
    return items
