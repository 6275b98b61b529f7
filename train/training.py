"""`ipcqa train`: checks everything that is quick to check, then embeds, fits, measures and saves."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from ipcqa_assets import QUESTIONS
from ipcqa_core.errors import DataError, UsageError
from ipcqa_core.methods.registry import DEFAULT_METHOD, METHODS, Method
from ipcqa_core.models.card import Card
from ipcqa_core.models.folder import CARD_FILE, save_model
from ipcqa_core.support.files import check_replaceable
from ipcqa_core.vision.backbone import DEFAULT_BACKBONE, find_backbone, shared_backbone
from ipcqa_train.data import sources
from ipcqa_train.data.attributes import Attributes, find_attributes, read_attributes
from ipcqa_train.data.data_sets import DATA_SETS, Description, download, labels_for
from ipcqa_train.data.splits import split_bytes
from ipcqa_train.evaluate.methods import check_backbone
from ipcqa_train.evaluate.summary import measure_and_summarise
from ipcqa_train.fit.model import Fitting
from ipcqa_train.questions.table import read_table, warn_of_twins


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

    @property
    def data_set(self) -> str:
        return self.source if self.source in DATA_SETS else ""


def train(job: Job) -> list[str]:
    """Returns the lines of a short report."""
    _check_job(job)
    methods = chosen_methods(job)
    table = read_table(job.questions or QUESTIONS / f"{job.data_set}.csv")
    backbone = shared_backbone(find_backbone(job.backbone) if job.backbone else DEFAULT_BACKBONE)
    if job.embeddings:
        name = job.data_set or Path(job.source).resolve().name
        fitted, tested = (sources.embedding_file(job.embeddings, name, side, backbone) for side in ("train", "test"))
        tested, class_ids = tested.relabelled(fitted.class_ids), fitted.class_ids
        sources.check_enough(class_ids, [class_ids[i] for i in fitted.labels.tolist()], sources.MIN_TRAINING_PICTURES)
    else:
        listing = sources.list_pictures(job.data_set, job.data if job.data_set else Path(job.source))
        class_ids = listing.class_ids
        sources.check_listing(listing)
    used = table.for_classes(class_ids, job.source)
    warn_of_twins(used)
    attributes = _attributes(job, class_ids) if any(method.answerer.supervised for method in methods) else None
    if not job.embeddings:
        fitted, tested = sources.embed_listing(listing, backbone, job.seed, official=bool(job.data_set))
    about = DATA_SETS.get(job.data_set) or Description(job.out.resolve().name, f"one of {len(class_ids)} classes")
    card = Card(
        **{key: getattr(about, key) for key in ("title", "scope", "notice", "subject")},
        data_set=job.data_set,
        backbone=backbone.identity,
        seed=job.seed,
        test_pictures=len(tested),
        class_ids=class_ids,
        labels=labels_for(job.data_set, class_ids),
        questions=used.questions,
        table=[used.marks(name) for name in class_ids],
    )
    fitting = Fitting(job.out.name, card, fitted, about.outsiders, attributes)
    model = fitting.fit(methods)
    if job.embeddings:
        check_backbone(model, tested)
    report = measure_and_summarise(model, tested, fitted, table)
    _check_job(job)  # again: the folder may have appeared meanwhile
    own_test = not job.data_set or (not job.embeddings and listing.test is None)
    save_model(model, job.out, split_bytes(tested, card.backbone) if own_test else None)
    fitting.forget_checkpoints()
    return [*report, "", f"Saved to {job.out}. See it with: ipcqa serve --model {_as_argument(job.out)}"]


def _as_argument(folder: Path) -> str:
    return shlex.quote(f"./{folder}" if str(folder) in DATA_SETS else str(folder))


def _check_job(job: Job) -> None:
    if not job.data_set and job.questions is None:
        raise UsageError(f"Training on {job.source} needs a table: pass --questions. `ipcqa questions` writes one.")
    if job.data and (job.embeddings or not job.data_set):
        raise UsageError("--data is for a copy of cub, cifar10 or cifar100, and does not go with --embeddings.")
    check_replaceable(job.out, CARD_FILE, "a model", job.force)
    parent = next(folder for folder in job.out.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UsageError(f"{job.out} cannot be written: {parent} is not a folder that you may write to.")


def chosen_methods(job: Job) -> list[Method]:
    names = set(job.methods.replace(",", " ").split())
    if unknown := sorted(names - {"all", *METHODS}):
        raise UsageError(f"There is no method {unknown[0]}. Choose from: all, {', '.join(METHODS)}.")
    possible = [method for method in METHODS.values() if job.data_set == "cub" or not method.answerer.supervised]
    if impossible := sorted(names - {"all", *(method.name for method in possible)}):
        raise UsageError(f"The method {impossible[0]} learns from CUB's attributes, so it is for cub only.")
    if "hybrid" in names:
        names.add(DEFAULT_METHOD)  # it opens with that method's questions, and starts from its classifier
    return [method for method in possible if (names & {"all", method.name} if names else method.quick)]


def _attributes(job: Job, class_ids: list[str]) -> Attributes:
    downloaded = download("cub") if not (job.attributes or job.data or job.embeddings) else None
    folder = job.attributes or find_attributes(job.data, downloaded, job.embeddings and job.embeddings.parent / "cub")
    if folder is None:
        raise DataError("cbm and vip-supervised need CUB's attribute files: pass their folder with --attributes.")
    return read_attributes(folder, class_ids)
