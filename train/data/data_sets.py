"""The built-in data sets: what they are, and how to get and read their official archives."""

import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import torchvision
from pydantic import TypeAdapter

from ipcqa_assets import QUESTIONS, SPECIES, rows_of
from ipcqa_core.errors import DataError
from ipcqa_core.methods.free_questions import ANY_SUBJECT
from ipcqa_core.models.card import BIRD, Species
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.names import plain
from ipcqa_core.vision.anatomy import Anatomy
from ipcqa_train.data.folders import Item, Listing

CUB_URL = "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz"
CUB_MD5 = "97eceeb196236b17998738112f37df78"
CUB_FOLDER = "CUB_200_2011"
BIRD_ANATOMY = TypeAdapter(Anatomy).validate_json((QUESTIONS / "bird_anatomy.json").read_bytes())
_CIFAR = {"cifar10": torchvision.datasets.CIFAR10, "cifar100": torchvision.datasets.CIFAR100}


@dataclass(frozen=True)
class Description:
    title: str
    scope: str  # with a gap for the number of classes
    subject: str = ANY_SUBJECT
    notice: str = ""
    anatomy: Anatomy = field(default_factory=Anatomy)
    pictures: str = ""  # the data set to whose pictures and table it adds species


_CUB_NOTICE = "Trained on CUB-200-2011, whose photos are for non-commercial research."
_BIRDS_NOTICE = "Trained on CUB-200-2011 and on web photos, for non-commercial research only."
DATA_SETS = {
    "birds": Description("Birds", "one of {} common species", BIRD, _BIRDS_NOTICE, BIRD_ANATOMY, pictures="cub"),
    "cub": Description("CUB-200", "one of {} mostly North American species", BIRD, _CUB_NOTICE, BIRD_ANATOMY),
    "cifar10": Description("CIFAR-10", "one of {} animals and vehicles"),
    "cifar100": Description("CIFAR-100", "one of {} animals, plants, things and places"),
}


def pictures_of(data_set: str) -> str:
    return (data_set and DATA_SETS[data_set].pictures) or data_set


def labels_for(data_set: str, class_ids: list[str]) -> list[str]:
    """Class names as people spell them."""
    if pictures_of(data_set) == "cub":
        spelt = {row["class"]: row["name"] for row in rows_of(SPECIES)}
        return [spelt.get(name, name.replace("_", " ")) for name in class_ids]
    return [name.replace("_", " ").capitalize() if data_set else name.replace("_", " ") for name in class_ids]


def species_for(class_ids: list[str], labels: list[str]) -> dict[str, Species]:
    """A user's species gets no facts, but the group whose word ends its name."""
    facts = {row["class"]: Species(row["scientific_name"], row["group"], row["link"]) for row in rows_of(SPECIES)}
    groups = {species.group for species in facts.values()}
    own = {
        name: Species("", word, "")
        for name, label in zip(class_ids, labels, strict=True)
        if (word := plain(label).split()[-1]) in groups
    }
    return {name: species for name in class_ids if (species := facts.get(name) or own.get(name))}


def download(data_set: str) -> Path:
    """The folder that holds the checked archive's contents."""
    root = cache_folder("data")
    try:
        if data_set in _CIFAR:
            _CIFAR[data_set](str(root), download=True)
        elif not (root / "cub").exists():
            _download_cub(root / "cub")
    except (OSError, RuntimeError, tarfile.TarError) as error:
        raise DataError(
            f"The data set {data_set} could not be downloaded ({error}). Try again, or pass a copy with --data."
        ) from error
    return root if data_set in _CIFAR else root / "cub"


def _download_cub(target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as work:
        torchvision.datasets.utils.download_and_extract_archive(
            CUB_URL, work, Path(work) / "contents", "cub.tgz", CUB_MD5
        )
        (Path(work) / "contents").rename(target)


def cub_root(folder: Path) -> Path | None:
    return next((root for root in (folder, folder / CUB_FOLDER) if (root / "train_test_split.txt").exists()), None)


def numbered_lines(path: Path) -> dict[str, str]:
    """CUB's lists have a number and a value on each line."""
    try:
        return dict(line.split(maxsplit=1) for line in path.read_text("utf-8").splitlines() if line.strip())
    except (OSError, ValueError) as error:
        raise DataError(f"{path} is missing or damaged.") from error


def official_listing(data_set: str, folder: Path) -> Listing | None:
    """None if `folder` is not in the data set's official layout."""
    if data_set in _CIFAR:
        return _cifar_listing(data_set, folder)
    root = cub_root(folder) if data_set == "cub" else None
    if root is None:
        return None
    names = ("classes", "images", "image_class_labels", "train_test_split")
    classes, images, labels, is_training = (numbered_lines(root / f"{name}.txt") for name in names)
    splits: dict[str, list[Item]] = {"1": [], "0": []}
    try:
        for number, file in images.items():
            splits[is_training[number]].append(Item(root / "images" / file, classes[labels[number]]))
    except KeyError as error:
        raise DataError(f"The lists in {root} do not agree on entry {error}.") from error
    return Listing(list(classes.values()), splits["1"], splits["0"])


def _cifar_listing(data_set: str, folder: Path) -> Listing | None:
    kind = _CIFAR[data_set]
    root = folder.resolve().parent if folder.resolve().name == kind.base_folder else folder
    if not (root / kind.base_folder).is_dir():
        return None
    try:  # torchvision checks each file's MD5 before it unpickles it
        splits = [kind(str(root), train=train) for train in (True, False)]
    except RuntimeError as error:
        raise DataError(f"{root / kind.base_folder} is incomplete or damaged.") from error
    train, test = ([Item(x, s.classes[y]) for x, y in zip(s.data, s.targets, strict=True)] for s in splits)
    return Listing(splits[0].classes, train, test)
