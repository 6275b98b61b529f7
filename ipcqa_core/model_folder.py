"""Model folders on disk: `model.json`, and one safetensors file per part."""

import hashlib
import json
import os
from pathlib import Path

import safetensors.torch
from pydantic import ValidationError
from torch import Tensor

from ipcqa_assets import MODELS
from ipcqa_core.card import FORMAT, FORMAT_VERSION, Card
from ipcqa_core.classifiers import BayesTable
from ipcqa_core.errors import ModelError
from ipcqa_core.files import replacing_folder
from ipcqa_core.model import Model

CARD_FILE = "model.json"
# A user's own test pictures, embedded. Not part of the model, and never exported.
HELD_OUT_FILE = "held-out.npz"
SHIPPED = ("cub", "cifar10", "cifar100")


def locate(model: str | os.PathLike[str]) -> Path:
    """A shipped model's name means that model; write `./cub` for a folder of the same name."""
    if isinstance(model, str) and model in SHIPPED:
        return MODELS / model
    if not Path(model).is_dir():
        raise ModelError(f"There is no model {model}. Name one of {', '.join(SHIPPED)}, or a model folder.")
    return Path(model).resolve()


def part_file(folder: Path, part: str) -> Path:
    return folder / f"{part}.safetensors"


def model_files(folder: Path) -> list[Path]:
    return [folder / CARD_FILE, *(part_file(folder, part) for part in read_card(folder).checksums)]


def read_card(folder: Path) -> Card:
    try:
        fields = json.loads((folder / CARD_FILE).read_bytes())
    except FileNotFoundError as error:
        raise ModelError(f"{folder} is not an ipcqa model folder: it has no {CARD_FILE}.") from error
    except (OSError, ValueError) as error:
        raise ModelError(f"The model {folder} is damaged: {CARD_FILE} cannot be read ({error}).") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ModelError(f"{folder} is not an ipcqa model folder: its {CARD_FILE} is another program's.")
    version = fields.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"The model {folder} has format version {version}, newer than this ipcqa reads ({FORMAT_VERSION}). "
            "Upgrade ipcqa."
        )
    try:
        return Card.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ModelError(f"The model {folder} is damaged: {CARD_FILE} {place}: {first['msg']}.") from error


def load_model(model: str | os.PathLike[str]) -> Model:
    """Checks every file now, so that damage shows at the start. Parts are built when first used."""
    folder = locate(model)
    card = read_card(folder)

    def checked(part: str) -> bytes:
        path = part_file(folder, part)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"The model {folder} is damaged: {path.name} is missing or unreadable.") from error
        if hashlib.sha256(content).hexdigest() != card.checksums[part]:
            raise ModelError(f"The model {folder} is damaged: {path.name} does not match its checksum.")
        return content

    def read(part: str) -> dict[str, Tensor]:
        return safetensors.torch.load(checked(part))

    for part in card.checksums:
        checked(part)
    loaded = Model(folder.name, card, read)
    if loaded.part("table", BayesTable).yes.shape != (len(card.questions), len(card.class_ids)):
        raise ModelError(f"The model {folder} is damaged: its weights are for other classes or questions.")
    return loaded


def save_model(model: Model, folder: Path, held_out: bytes | None = None) -> None:
    """All or nothing. Files in the folder that are not the old model's are kept."""
    try:
        old = model_files(folder)
    except ModelError:
        old = []
    with replacing_folder(folder, dropping=[*old, folder / HELD_OUT_FILE]) as fresh:
        if held_out is not None:
            (fresh / HELD_OUT_FILE).write_bytes(held_out)
        model.card.checksums = {}
        for name, part in sorted(model.parts.items()):
            content = safetensors.torch.save(part.stored())
            part_file(fresh, name).write_bytes(content)
            model.card.checksums[name] = hashlib.sha256(content).hexdigest()
        (fresh / CARD_FILE).write_text(model.card.model_dump_json(indent=1) + "\n", encoding="utf-8")
