"""Model folders on disk: `model.json`, and safetensors files for the weights."""

import hashlib
import json
import os
from collections.abc import Hashable
from pathlib import Path
from weakref import WeakValueDictionary

import safetensors.torch
from pydantic import ValidationError

from ipcqa_assets import MODELS
from ipcqa_core.errors import ModelError
from ipcqa_core.models.card import FORMAT, FORMAT_VERSION, Card
from ipcqa_core.models.migration import migrated
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import Weights, kind_of
from ipcqa_core.support.files import replacing_folder
from ipcqa_core.support.stored import Stored, Tensors
from ipcqa_core.vision.locator import Locator

CARD_FILE = "model.json"
# A user's own test pictures, embedded. Not part of the model, and never exported.
HELD_OUT_FILE = "held-out.npz"
SHIPPED = ("birds", "cub", "cifar10", "cifar100")
SHARES_WITH = {MODELS / "birds": MODELS / "cub"}  # a file that is the same in both is shipped once
# Models with the same locator and settings hold the same object, so a subject is found once for all.
_LOCATORS: WeakValueDictionary[Hashable, Stored] = WeakValueDictionary()


def locate(model: str | os.PathLike[str]) -> Path:
    """A shipped model's name means that model; write `./cub` for a folder of the same name."""
    if isinstance(model, str) and model in SHIPPED:
        return MODELS / model
    if not Path(model).is_dir():
        raise ModelError(f"There is no model {model}. Name one of {', '.join(SHIPPED)}, or a model folder.")
    return Path(model).resolve()


def weights_file(folder: Path, name: str) -> Path:
    path = folder / f"{name}.safetensors"
    return SHARES_WITH[folder] / path.name if folder in SHARES_WITH and not path.exists() else path


def model_files(folder: Path) -> list[Path]:
    return [folder / CARD_FILE, *(weights_file(folder, name) for name in read_card(folder).checksums)]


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
        return Card.model_validate(fields | {"format_version": version})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ModelError(f"The model {folder} is damaged: {CARD_FILE} {place}: {first['msg']}.") from error


def load_model(model: str | os.PathLike[str]) -> Model:
    folder = locate(model)
    card = read_card(folder)
    stored = {name: _read(folder, card, name) for name in card.checksums}
    try:
        if card.format_version < FORMAT_VERSION:
            card, files = migrated(card, stored)
        else:
            files = {name: kind_of(name).restore(tensors) for name, tensors in stored.items()}
    except (KeyError, TypeError, RuntimeError) as error:
        raise ModelError(f"The model {folder} is damaged: it holds other weights than a model needs.") from error
    if isinstance(locator := files.get("locator"), Locator):
        key = card.checksums["locator"], card.anatomy, card.search
        files["locator"] = _LOCATORS.setdefault(key, locator.looking_for(card.anatomy, card.search))
    weights = Weights(files)
    if (len(weights.space.atoms), len(weights.recogniser.names)) != (len(card.questions), len(card.class_ids)):
        raise ModelError(f"The model {folder} is damaged: its weights are for other classes or questions.")
    return Model(folder.name, card, weights)


def _read(folder: Path, card: Card, name: str) -> Tensors:
    path = weights_file(folder, name)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"The model {folder} is damaged: {path.name} is missing or unreadable.") from error
    if hashlib.sha256(content).hexdigest() != card.checksums[name]:
        raise ModelError(f"The model {folder} is damaged: {path.name} does not match its checksum.")
    return safetensors.torch.load(content)


def save_model(model: Model, folder: Path, held_out: bytes | None = None) -> None:
    """All or nothing. Files in the folder that are not the old model's are kept."""
    if model.card.format_version < FORMAT_VERSION:
        raise ModelError(
            f"The model {model.name} has an earlier format, which is read but not written. Copy its folder."
        )
    try:
        old = [folder / path.name for path in model_files(folder)]
    except ModelError:
        old = []
    shared = read_card(other).checksums if (other := SHARES_WITH.get(folder.resolve())) else {}
    with replacing_folder(folder, dropping=[*old, folder / HELD_OUT_FILE]) as fresh:
        if held_out is not None:
            (fresh / HELD_OUT_FILE).write_bytes(held_out)
        card = model.card.model_copy(update={"checksums": {}})
        for name, weights in sorted(model.weights.files.items()):
            content = safetensors.torch.save(weights.stored())
            card.checksums[name] = hashlib.sha256(content).hexdigest()
            if card.checksums[name] != shared.get(name):
                weights_file(fresh, name).write_bytes(content)
        (fresh / CARD_FILE).write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")
