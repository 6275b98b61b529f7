"""`ipcqa train`: checks everything that is quick to check, then embeds, fits, measures and saves."""

import os
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from itertools import zip_longest
from pathlib import Path

from ipcqa_assets import QUESTIONS
from ipcqa_core.errors import DataError, UsageError
from ipcqa_core.methods.registry import METHODS, PAPER_METHOD, ROW_METHODS, Method
from ipcqa_core.models.card import Card, Limits
from ipcqa_core.models.folder import CARD_FILE, save_model
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.support.files import check_replaceable
from ipcqa_core.support.names import plain
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.backbone import Backbone, shared_backbone
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE, find_backbone
from ipcqa_core.vision.regions import Regions
from ipcqa_train.data import sources
from ipcqa_train.data.attributes import Attributes, find_attributes, read_attributes
from ipcqa_train.data.bird_photos import listed_photos, own_photos
from ipcqa_train.data.data_sets import DATA_SETS, Description, download, labels_for, pictures_of, species_for
from ipcqa_train.data.encoding import Readable, readable
from ipcqa_train.data.folders import Listing
from ipcqa_train.data.keypoints import read_keypoints
from ipcqa_train.data.sources import without_patches
from ipcqa_train.data.splits import Split, split_bytes
from ipcqa_train.data.swaps import swapped_heads
from ipcqa_train.evaluate.methods import check_backbone
from ipcqa_train.evaluate.summary import measure_and_summarise
from ipcqa_train.fit.locator import locator_for
from ipcqa_train.fit.model import Fitting
from ipcqa_train.questions.table import QuestionTable, read_table, warn_of_twins

LEAST_PHOTOS = 2  # of an added species: one to fit to, and one to see how that went
SPECIES_MARGIN = -1.1  # chosen with `ipcqa audit --tuning --only birds`


@dataclass(frozen=True)
class Job:
    source: str  # a built-in data set, or a folder of class folders
    out: Path
    questions: Path | None = None
    data: Path | None = None
    embeddings: Path | None = None
    attributes: Path | None = None
    methods: str = ""
    backbone: str = ""
    seed: int = 0
    force: bool = False
    per_class: int | None = None
    photos: Path | None = None

    @property
    def pictures_given(self) -> bool:
        """Beside embedding files, a built-in data set is not downloaded."""
        return not self.embeddings or bool(self.data) or (not self.data_set and Path(self.source).is_dir())

    @property
    def data_set(self) -> str:
        return self.source if self.source in DATA_SETS else ""

    @property
    def pictures(self) -> str:
        """The built-in data set that has the pictures."""
        return pictures_of(self.data_set)

    @property
    def adds_rows(self) -> bool:
        return self.pictures != self.data_set


def train(job: Job) -> list[str]:
    """Returns the lines of a short report."""
    _check_job(job)
    methods = chosen_methods(job)
    table = _table(job)
    backbone = shared_backbone(find_backbone(job.backbone) if job.backbone else DEFAULT_BACKBONE)
    name, files, listing = job.pictures or Path(job.source).resolve().name, [], None
    if job.embeddings:
        files = [sources.embedding_file(job.embeddings, name, side, backbone) for side in ("train", "test")]
        class_ids = files[0].class_ids
        sources.check_enough(class_ids, [class_ids[i] for i in files[0].labels.tolist()], sources.MIN_TRAINING_PICTURES)
    if job.pictures_given:
        listing = sources.list_pictures(job.pictures, job.data if job.data_set else Path(job.source))
        class_ids, listing = (
            listing.class_ids,
            replace(listing, train=sources.spread_sample(listing.train, job.per_class)),
        )
        sources.check_listing(listing)
    files = [split.relabelled(class_ids) for split in files]
    photos: list[Readable] = []
    added = [name for name in table.answers if job.adds_rows and plain(name) not in map(plain, class_ids)]
    class_ids = [*class_ids, *added]
    used, labels = table.for_classes(class_ids, job.source), labels_for(job.data_set, class_ids)
    if twice := [label for label, count in Counter(labels).items() if count > 1 and added]:
        raise DataError(f'The model has "{twice[0]}" already, as "{class_ids[labels.index(twice[0])]}". Use that name.')
    warn_of_twins(used)
    if job.adds_rows:
        photos = _more_photos(job, dict(zip(class_ids, labels, strict=True)), added, backbone)
    unpictured = sorted(set(added) - {photo.item.class_id for photo in photos})
    class_ids = [*(name for name in class_ids if name not in unpictured), *unpictured]
    labels = labels_for(job.data_set, class_ids)
    attributes = _attributes(job, class_ids) if any(method.answerer.supervised for method in methods) else None
    about = DATA_SETS.get(job.data_set) or Description(job.out.resolve().name, "one of {} classes")
    card = Card(
        **{key: getattr(about, key) for key in ("title", "notice", "subject", "anatomy")},
        scope=about.scope.format(len(class_ids)),
        data_set=job.data_set,
        source="" if job.data_set else name,
        backbone=backbone.identity,
        seed=job.seed,
        class_ids=class_ids,
        labels=labels,
        unpictured=len(unpictured),
        untested=added,
        limits=Limits(species_margin=SPECIES_MARGIN if job.adds_rows else None),
        questions=used.questions,
        table=[used.marks(name) for name in class_ids],
    )
    card.species = species_for(class_ids, labels) if card.is_of_birds else {}
    fitting = Fitting(job.out.name, card, attributes)
    if listing is None:
        (fitted, tested), model = files, fitting.fit(methods, files[0], None, None)
    else:
        model, fitted, tested = _fit_to_pictures(job, fitting, methods, listing, photos, files)
    card.test_pictures = len(tested)
    if job.embeddings:
        check_backbone(model, tested)
    report = measure_and_summarise(model, tested, fitted, table)
    _check_job(job)  # again: the folder may have appeared meanwhile
    own_test = not job.data_set or (listing is not None and listing.test is None)
    save_model(model, job.out, split_bytes(tested, card.backbone) if own_test else None)
    fitting.forget_checkpoints()
    return [*report, "", f"Saved to {job.out}. See it with: ipcqa serve --model {_as_argument(job.out)}"]


def _more_photos(job: Job, labels: dict[str, str], added: list[str], backbone: Backbone) -> list[Readable]:
    own = own_photos(job.photos, labels) if job.photos else []
    listed = listed_photos("train", labels, job.photos, download=not (job.data and job.photos))
    photos = sources.distinct(readable([*listed, *own], backbone))
    counts = Counter(photo.item.class_id for photo in photos)
    if few := [name for name in added if 0 < counts[name] < LEAST_PHOTOS]:
        say(f"These have a single photo, too few to learn from, so only their rows count: {', '.join(few)}.")
    return [photo for photo in photos if photo.item.class_id not in few]


def _fit_to_pictures(
    job: Job, fitting: Fitting, methods: list[Method], listing: Listing, photos: list[Readable], files: list[Split]
) -> tuple[Model, Split, Split]:
    """Also returns the training and the test pictures."""
    card, (train, test) = fitting.card, sources.divide(listing, fitting.backbone, job.seed, official=bool(job.data_set))
    train += photos
    items, folder = [picture.item for picture in train], _cub_folder(job) if job.data_set == "cub" else None
    card.thumbnails = 2 * sum(picture.is_thumbnail for picture in train) > len(train)
    with fitting.stage("locator"):
        locator = locator_for(card, items, read_keypoints(folder) if folder else {})
    fitted, tested = (
        sources.encoded(card.pictured, [picture.item for picture in pictures], fitting.backbone, locator, known)
        for pictures, known in zip_longest((train, test), files)
    )
    swaps = swapped_heads(items, required(fitted.features.regions, Regions), locator) if card.anatomy.head else None
    # Embedding files may hold more pictures than were encoded, and what reads CLIP alone can use them all.
    more = files and not job.adds_rows and listing.test is not None and len(files[0]) > len(fitted)
    model = fitting.fit(methods, files[0] if more else fitted, fitted, locator, swaps)
    return model, fitted, replace(tested, trained_on=frozenset(picture.digest for picture in train))


def _table(job: Job) -> QuestionTable:
    if not job.adds_rows:
        return read_table(job.questions or QUESTIONS / f"{job.data_set}.csv")
    paths = [QUESTIONS / f"{job.pictures}.csv", QUESTIONS / f"{job.data_set}.csv", job.questions]
    return reduce(QuestionTable.extended, map(read_table, filter(None, paths)))


def _as_argument(folder: Path) -> str:
    return shlex.quote(f"./{folder}" if str(folder) in DATA_SETS else str(folder))


def _check_job(job: Job) -> None:
    if not job.data_set and job.questions is None:
        raise UsageError(
            f"Training on {job.source} needs a table: pass --questions. To get one from any chatbot, without a key:\n"
            f"  ipcqa questions {shlex.quote(job.source)} --prompt"
        )
    if job.data and not job.data_set:
        raise UsageError("--data is for a copy of cub, cifar10 or cifar100.")
    if job.photos and not job.adds_rows:
        raise UsageError("--photos adds to birds. For other classes, name their folder in place of the data set.")
    check_replaceable(job.out, CARD_FILE, "a model", job.force)
    parent = next(folder for folder in job.out.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UsageError(f"{job.out} cannot be written: {parent} is not a folder that you may write to.")


def chosen_methods(job: Job) -> list[Method]:
    names = set(job.methods.replace(",", " ").split())
    if unknown := sorted(names - {"all", *METHODS}):
        raise UsageError(f"There is no method {unknown[0]}. Choose from: all, {', '.join(METHODS)}.")
    rows = ROW_METHODS if job.adds_rows else METHODS
    possible = [method for method in rows.values() if job.data_set == "cub" or not method.answerer.supervised]
    if impossible := sorted(names - {"all", *(method.name for method in possible)}):
        reason = (
            "needs pictures of every class" if job.adds_rows else "learns from CUB's attributes, so it is for cub only"
        )
        raise UsageError(f"The method {impossible[0]} {reason}.")
    if "hybrid" in names:
        names.add(PAPER_METHOD)  # it opens with that method's questions, and starts from its classifier
    chosen = [method for method in possible if (names & {"all", method.name} if names else method.quick)]
    return chosen if job.pictures_given else without_patches(chosen)


def _cub_folder(job: Job) -> Path | None:
    downloaded = download("cub") if not (job.attributes or job.data or job.embeddings) else None
    return job.attributes or find_attributes(job.data, downloaded, job.embeddings and job.embeddings.parent / "cub")


def _attributes(job: Job, class_ids: list[str]) -> Attributes:
    folder = _cub_folder(job)
    if folder is None:
        raise DataError("cbm and vip-supervised need CUB's attribute files: pass their folder with --attributes.")
    return read_attributes(folder, class_ids)
