"""CUB's attributes, which people labelled (Wah et al., 2011). Only the supervised methods learn from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ipcqa_assets import QUESTIONS, rows_of
from ipcqa_core.errors import DataError
from ipcqa_train.data.data_sets import CUB_FOLDER, numbered_lines

SHARES_FILE = "class_attribute_labels_continuous.txt"


@dataclass(frozen=True)
class Attributes:
    names: list[str]  # such as has_bill_shape::dagger
    shares: Tensor  # (A, C): the share of the people who saw each attribute in each class

    @property
    def present(self) -> Tensor:
        return self.shares >= 0.5

    @property
    def questions(self) -> list[str]:
        return [name.removeprefix("has_").replace("::", ": ").replace("_", " ") for name in self.names]

    def counterparts(self, questions: list[str]) -> dict[int, int]:
        """Question -> attribute, for the questions that ask the same thing as an attribute."""
        pairs = {row["question"]: row["attribute"] for row in rows_of(QUESTIONS / "cub_counterparts.csv")}
        return {i: self.names.index(pairs[q]) for i, q in enumerate(questions) if pairs.get(q) in self.names}


def find_attributes(*folders: Path | None) -> Path | None:
    """The first of `folders` that holds them, flat or as in the official archive."""
    return next((folder for folder in folders if folder and cub_file(folder, SHARES_FILE)), None)


def cub_file(folder: Path, name: str) -> Path | None:
    places = (folder, folder / "attributes", folder / CUB_FOLDER, folder / CUB_FOLDER / "attributes", folder.parent)
    return next((place / name for place in places if (place / name).is_file()), None)


def read_attributes(folder: Path, class_ids: list[str]) -> Attributes:
    names_file, classes_file, shares_file = (
        cub_file(folder, n) for n in ("attributes.txt", "classes.txt", SHARES_FILE)
    )
    if not (names_file and classes_file and shares_file):
        raise DataError(f"{folder} must hold CUB's attributes.txt, classes.txt and {SHARES_FILE}.")
    names, classes = (list(numbered_lines(file).values()) for file in (names_file, classes_file))
    try:
        shares = np.loadtxt(shares_file, dtype=np.float32).reshape(len(classes), len(names)) / 100
        return Attributes(names, torch.from_numpy(shares[[classes.index(name) for name in class_ids]].T.copy()))
    except ValueError as error:
        raise DataError(f"The attributes in {folder} do not fit these classes ({error}).") from error
