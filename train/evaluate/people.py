"""Do the shown answers agree with the person who labelled that very picture (Wah et al., 2011)?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import DEFAULT_METHOD, METHODS, find_method
from ipcqa_core.models.card import DEFAULT_LENGTH, Card
from ipcqa_core.models.model import Model
from ipcqa_core.vision.focus import Features
from ipcqa_train.data.attributes import Attributes, cub_file, read_attributes
from ipcqa_train.data.data_sets import numbered_lines
from ipcqa_train.data.folders import Item
from ipcqa_train.data.keypoints import ARRAYS_FILE, file_key, read_keypoints
from ipcqa_train.data.sources import encoded
from ipcqa_train.data.splits import Split
from ipcqa_train.fit.locator import locator_for
from ipcqa_train.fit.model import Fitting

LABELS_FILE = "image_attribute_labels.txt"
DEFINITELY = 4


def definite_answers(folder: Path, attributes: int) -> dict[str, Tensor]:
    """By `file_key`, for the labelled pictures: 1 or -1 for each attribute, and 0 unless the person was definite."""
    if arrays := cub_file(folder, ARRAYS_FILE):
        with np.load(arrays) as stored:
            files, present, certainty = (stored[key] for key in ("files", "present", "certainty"))
    elif (labels := cub_file(folder, LABELS_FILE)) and (names := cub_file(folder, "images.txt")):
        files = np.array(list(numbered_lines(names).values()))
        present, certainty = np.loadtxt(labels, usecols=(2, 3)).reshape(len(files), attributes, 2).transpose(2, 0, 1)
    else:
        raise DataError(f"{folder} holds neither {ARRAYS_FILE} nor CUB's {LABELS_FILE}.")
    labelled = (present >= 0).all(axis=1)
    answers = torch.tensor((2.0 * present - 1) * (certainty == DEFINITELY))
    return dict(zip(map(str, files[labelled]), answers[labelled], strict=True))


def agreement(model: Model, features: Features, people: Tensor, attributes: Attributes) -> Tensor:
    """For each shown answer that has a definite counterpart, whether they agree. `people` is (N, attributes)."""
    method, pairs = find_method(model, None), attributes.counterparts(model.card.questions)
    theirs = torch.zeros(len(people), len(model.card.questions), dtype=people.dtype)
    theirs[:, list(pairs)] = people[:, list(pairs.values())]
    shown = ask_many(model, method, method.observe(model, features)).first(DEFAULT_LENGTH)
    products = theirs.gather(1, shown.questions) * shown.values
    return products[products != 0] > 0


def people_trial(card: Card, items: Sequence[Item], folder: Path, embeddings: Split | None) -> dict[str, list[bool]]:
    """Trains the default method anew, on the training pictures whose labels are not used."""
    attributes = read_attributes(folder, card.class_ids)
    people, keys = definite_answers(folder, len(attributes.names)), [file_key(Path(str(item.source))) for item in items]
    labelled = [index for index, key in enumerate(keys) if key in people]
    held_out = labelled[::2] if 2 * len(labelled) > len(items) else labelled  # the official archive labels all
    known = [items[index] for index in sorted(set(range(len(items))) - set(held_out))]
    fitting = Fitting("trial", card.model_copy(update={"methods": {}}))
    with fitting.stage("locator"):
        locator = locator_for(known, True, read_keypoints(folder))
    train, test = (
        encoded(card.class_ids, part, fitting.backbone, locator, embeddings)
        for part in (known, [items[i] for i in held_out])
    )
    model = fitting.fit([replace(METHODS[DEFAULT_METHOD], classifiers=("table",))], train, train, locator)
    answers, odd = torch.stack([people[keys[index]] for index in held_out]), torch.tensor(held_out) % 2 == 1
    return {
        "Shown answers that agree with the person who labelled the picture": agreement(
            model, test.features, answers, attributes
        ).tolist(),
        "The same, on the half that was not used for tuning": agreement(
            model, test.features.rows(odd), answers[odd], attributes
        ).tolist(),
    }
