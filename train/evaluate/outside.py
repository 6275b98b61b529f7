"""Web photos that no model was trained on: added and unknown species, missing classes, and the choice of model.

Their labels are model-labelled. One half set the thresholds, and the other is for reporting.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random

from PIL import ImageOps

from ipcqa_assets import AUDITS, SPECIES, rows_of
from ipcqa_core.choosing import Chooser
from ipcqa_core.explainer import Explainer
from ipcqa_core.methods.record import Familiarity, Guess
from ipcqa_core.models.weights import required
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall, Sight
from ipcqa_train.data.alterations import pasted
from ipcqa_train.data.bird_photos import listed_photos
from ipcqa_train.evaluate.truth import LANDSCAPE

SURE = 0.8
CIFAR = ("cifar10", "cifar100")
Marks = dict[str, list[bool]]


@dataclass(frozen=True)
class OutsidePhotos:
    data: Path
    tuning: bool
    recall: Recall

    def _sight(self, path: Path) -> Sight:
        return Sight(load_picture(path), path.name, recall=self.recall)

    def birds(self) -> Iterator[tuple[Sight, str]]:
        """With the class id, which is empty for a species that `birds` lacks."""
        for item in (
            []
            if self.tuning
            else listed_photos("test", {row["class"] for row in rows_of(SPECIES)}, self.data / "photos", True)
        ):
            yield self._sight(Path(str(item.source))), item.class_id
        for row in rows_of(AUDITS / "outside_birds.csv"):
            if (row["half"] == "tuning") == self.tuning:
                path = self.data / row["pictures"]
                for file in sorted(path.iterdir()) if path.is_dir() else [path]:
                    yield self._sight(file), row["class"]

    def everyday(self) -> Iterator[tuple[Sight, dict[str, str]]]:
        """Those that show a class of a CIFAR model."""
        rows = [row for row in rows_of(AUDITS / "everyday_photos.csv") if any(row[name] for name in CIFAR)]
        for row in rows[not self.tuning :: 2]:
            yield self._sight(self.data / "imagenet" / row["file"]), row

    def scenery(self) -> list[Path]:
        rows = [row for row in rows_of(AUDITS / "everyday_photos.csv") if row["kind"] == "scenery"]
        return [self.data / "imagenet" / row["file"] for row in rows[not self.tuning :: 2]]

    def small_birds(self) -> Iterator[Sight]:
        """Every fourth bird photo, in a landscape."""
        random, landscapes = Random(0), [ImageOps.fit(load_picture(path), LANDSCAPE) for path in self.scenery()]
        for (sight, _), landscape in zip(islice(self.birds(), 0, None, 4), cycle(landscapes)):
            yield Sight(pasted(ImageOps.contain(sight.picture, (400, 400)), landscape, random)[0], recall=self.recall)


def bird_trials(birds: Explainer, photos: OutsidePhotos) -> Marks:
    marks: Marks = defaultdict(list)
    for sight, class_id in photos.birds():
        explanation = birds.explain(sight)
        right = explanation.class_id == class_id
        misled = explanation.familiar and not right and explanation.confidence >= SURE
        marks["Any bird: a wrong species at 80% or more"].append(misled)
        marks["Any bird: called not a bird"].append(explanation.familiarity is Familiarity.NOT_A_BIRD)
        if not class_id:
            marks["Unknown species: flagged"].append(not explanation.familiar)
        elif class_id in birds.model.card.untested:
            whole_case, leaders = required(explanation.whole_case, Guess), explanation.candidates[:3]
            marks["Added species: the verdict is the whole case's"].append(explanation.class_id == whole_case.class_id)
            marks["Added species: named rightly"].append(right)
            marks["Added species: named rightly, and not flagged"].append(right and explanation.familiar)
            marks["Added species: among the top three"].append(class_id in [guess.class_id for guess in leaders])
            marks["Added species: flagged"].append(not explanation.familiar)
    return marks


def choice_trials(explainers: Mapping[str, Explainer], photos: OutsidePhotos) -> Marks:
    marks: Marks = defaultdict(list)
    chooser, hundred = Chooser(list(explainers.values())), explainers["cifar100"]
    for sight, row in photos.everyday():
        having = ["birds"] if row["kind"] == "bird" else [name for name in CIFAR if row[name]]
        marks["Everyday photos: sent to a model with their class"].append(chooser.choose(sight).model.name in having)
        if row["kind"] in ("dog", "cat"):
            marks["Dogs and cats: flagged by CIFAR-100"].append(not hundred.is_familiar(sight))
        if row["kind"] != "bird":
            marks["Everyday photos without a bird: flagged by birds"].append(not explainers["birds"].is_familiar(sight))
        for name in filter(row.get, CIFAR):
            explanation, title = explainers[name].explain(sight), explainers[name].model.card.title
            marks[f"{title}, sharp photos: named rightly"].append(explanation.class_id == row[name])
            marks[f"{title}, sharp photos: flagged"].append(not explanation.familiar)
    for sight, _ in photos.birds():
        marks["Bird photos: sent to birds"].append(chooser.choose(sight).model.name == "birds")
    for sight in photos.small_birds():
        marks["Bird photos in a 2400 × 1600 landscape: sent to birds"].append(
            chooser.choose(sight).model.name == "birds"
        )
    return marks
