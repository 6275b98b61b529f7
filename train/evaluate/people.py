"""Do the shown answers agree with the person who labelled that very picture (Wah et al., 2011)?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_core.models.model import Model
from ipcqa_train.data.attributes import cub_file, read_attributes
from ipcqa_train.data.data_sets import numbered_lines
from ipcqa_train.data.folders import Item
from ipcqa_train.data.keypoints import ARRAYS_FILE, file_key
from ipcqa_train.data.splits import Split
from ipcqa_train.evaluate.retrained import Retraining, shown_rows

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


def people_trial(model: Model, items: Sequence[Item], folder: Path, embeddings: Split | None) -> dict[str, list[bool]]:
    """Fits the default method anew, on the training pictures whose labels are not used."""
    attributes = read_attributes(folder, model.card.class_ids)
    people, keys = definite_answers(folder, len(attributes.names)), [file_key(Path(str(item.source))) for item in items]
    labelled = torch.tensor([index for index, key in enumerate(keys) if key in people])
    held_out = labelled[::2] if 2 * len(labelled) > len(items) else labelled  # the official archive labels all
    retraining, pairs = Retraining.of(model, items, embeddings), attributes.counterparts(model.card.questions)
    trial = retraining.on(torch.ones(len(items), dtype=torch.bool).index_fill(0, held_out, False))
    shown, theirs = (
        shown_rows(trial, retraining.features.rows(held_out)),
        torch.zeros(len(held_out), len(model.card.questions)),
    )
    theirs[:, list(pairs)] = torch.stack([people[keys[index]] for index in held_out])[:, list(pairs.values())].float()
    products = theirs.gather(1, shown.questions) * shown.values  # zero without a definite counterpart
    halves = {
        "Shown answers that agree with the person who labelled the picture": products,
        "The same, on the half that was not used for tuning": products[held_out % 2 == 1],
    }
    return {title: (own[own != 0] > 0).tolist() for title, own in halves.items()}
