"""`ipcqa audit`: the shipped models' figures that need raw pictures and labels beyond the class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

import torch

from ipcqa_assets import AUDITS
from ipcqa_core.choosing import Chooser
from ipcqa_core.errors import DataError, UsageError
from ipcqa_core.explainer import Explainer
from ipcqa_core.models.folder import SHIPPED
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall
from ipcqa_train.data.alterations import Photo, mosaic
from ipcqa_train.data.attributes import find_attributes
from ipcqa_train.data.bird_photos import listed_photos
from ipcqa_train.data.encoder_cache import cached_encoders
from ipcqa_train.data.encoding import picture_of
from ipcqa_train.data.folders import Item
from ipcqa_train.data.keypoints import file_key, read_keypoints
from ipcqa_train.data.sources import embedding_file, list_pictures
from ipcqa_train.data.splits import Split
from ipcqa_train.evaluate.free import free_answers
from ipcqa_train.evaluate.judged import judged_answers, judged_rows
from ipcqa_train.evaluate.measures import share
from ipcqa_train.evaluate.outside import OutsidePhotos, bird_trials, choice_trials
from ipcqa_train.evaluate.people import people_trial
from ipcqa_train.evaluate.retrained import Retraining, row_only_trial
from ipcqa_train.evaluate.truth import truth_trials

TRIALS = ("altered", "people", "answers", "birds", "rows", "choice", "free")
Marks = Mapping[str, Sequence[bool]]


@dataclass(frozen=True)
class Audit:
    """`data` holds a copy of CUB in `cub/`, and the outside photos in the folders that docs/results.md names."""

    data: Path
    attributes: Path | None
    embeddings: Path | None
    pictures: int
    tuning: bool = False  # use the photos on which thresholds are chosen, not those for reporting

    @cached_property
    def explainers(self) -> dict[str, Explainer]:
        return {name: Explainer.load(name) for name in SHIPPED}

    @property
    def labels_folder(self) -> Path:
        if (folder := self.attributes or find_attributes(self.data / "cub")) is None:
            raise DataError("This needs CUB's keypoints and attributes: pass their folder with --attributes.")
        return folder

    @property
    def _cub_training(self) -> list[Item]:
        return list_pictures("cub", self.data / "cub").train

    @property
    def _cub_embeddings(self) -> Split | None:
        backbone = self.explainers["cub"].backbone
        return embedding_file(self.embeddings, "cub", "train", backbone) if self.embeddings else None

    def altered(self, recall: Recall) -> Marks:
        listing, keypoints = list_pictures("cub", self.data / "cub"), read_keypoints(self.labels_folder)
        items = listing.train if self.tuning else listing.test or listing.train
        items = Random(0).sample(items, min(self.pictures, len(items)))
        photos = [
            (Photo(picture_of(item), keypoints[file_key(Path(str(item.source)))]), item.class_id) for item in items
        ]
        paths = OutsidePhotos(self.data, self.tuning, recall).scenery()
        if paths[0].exists():
            scenery = list(map(load_picture, paths))
        else:
            say("There are no landscapes, so the photos' own backgrounds stand in.")
            scenery = [mosaic([photo.background() for photo, _ in photos], (1200, 800), Random(n)) for n in range(8)]
        return truth_trials(self.explainers["cub"], photos, scenery, recall)

    def people(self, recall: Recall) -> Marks:
        return people_trial(self.explainers["cub"].model, self._cub_training, self.labels_folder, self._cub_embeddings)

    def rows(self, recall: Recall) -> Marks:
        model = self.explainers["birds"].model
        train, test = (
            listed_photos(split, model.card.pictured, self.data / "photos", True) for split in ("train", "test")
        )
        return row_only_trial(Retraining.of(model, [*self._cub_training, *train], self._cub_embeddings), test)

    def answers(self, recall: Recall) -> Marks:
        if self.tuning:
            return judged_answers(AUDITS / "answers_tuning.csv", self.explainers, self.data, recall)
        return judged_answers(AUDITS / "answers.csv", self.explainers, self.data, recall) | judged_rows(
            AUDITS / "rows.csv", self.explainers, self.data, recall
        )

    def birds(self, recall: Recall) -> Marks:
        return bird_trials(self.explainers["birds"], OutsidePhotos(self.data, self.tuning, recall))

    def choice(self, recall: Recall) -> Marks:
        return choice_trials(self.explainers, OutsidePhotos(self.data, self.tuning, recall))

    def free(self, recall: Recall) -> Marks:
        labels = AUDITS / f"free_questions{'_tuning' * self.tuning}.csv"
        return free_answers(labels, Chooser(list(self.explainers.values())), self.data, recall)

    def run(self, names: Sequence[str]) -> dict[str, dict[str, float]]:
        """Each figure as a share, with the number of cases."""
        trials = {name: getattr(self, name) for name in TRIALS}
        if unknown := [name for name in names if name not in trials]:
            raise UsageError(f"There is no audit {unknown[0]}. Choose from: {', '.join(trials)}.")
        with cached_encoders() as recall:
            marks = {title: cases for name in names or trials for title, cases in trials[name](recall).items()}
        return {title: {"share": share(torch.tensor(cases)), "of": len(cases)} for title, cases in marks.items()}
