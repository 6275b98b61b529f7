"""CLIP: pictures and phrases to unit vectors in one space."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
import open_clip
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ipcqa_core.errors import BackboneError
from ipcqa_core.support.names import closest
from ipcqa_core.vision import lean_clip
from ipcqa_core.vision.device import choose_device, choose_precision
from ipcqa_core.vision.hub import checkpoint_path

WEIGHTS_FILE = "open_clip_model.safetensors"

Edges = tuple[float, float, float, float]  # left, top, right and bottom, in pixels


@dataclass(frozen=True)
class BackboneId:
    """One checkpoint. The architecture carries its activation, the tag its mean and deviation."""

    architecture: str
    pretrained: str
    repository: str
    revision: str
    # In open_clip's words. A model folder without these was trained with the defaults, whatever its checkpoint.
    resize_mode: Literal["shortest", "squash"] = "shortest"
    interpolation: Literal["bicubic", "bilinear"] = "bicubic"

    def __str__(self) -> str:
        return f"{self.architecture}:{self.pretrained}"


DEFAULT_BACKBONE = BackboneId(
    architecture="ViT-B-16-quickgelu",
    pretrained="openai",
    repository="timm/vit_base_patch16_clip_224.openai",
    revision="977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d",
)


def find_backbone(name: str) -> BackboneId:
    """From open_clip's `ARCHITECTURE` or `ARCHITECTURE:TAG`, pinned to the Hub's present revision."""
    unpinned = name_backbone(name)
    if str(unpinned) == str(DEFAULT_BACKBONE):
        return DEFAULT_BACKBONE
    _require_packages(unpinned)
    return replace(unpinned, revision=weights_path(unpinned).parent.name)


def name_backbone(name: str) -> BackboneId:
    """What open_clip says of a name. Nothing is downloaded, so the revision is `main`."""
    architecture, _, tag = name.partition(":")
    known = {model for model, _ in open_clip.list_pretrained() if "vision_cfg" in _config(model)}  # not for sound
    if architecture not in known:
        raise BackboneError(
            f'open_clip has no pretrained model "{architecture}" for pictures. '
            f'The closest is "{closest(architecture, sorted(known))}".'
        )
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    tag = tag or ("openai" if "openai" in tags else tags[0])
    settings = open_clip.get_pretrained_cfg(architecture, tag)
    if not settings.get("hf_hub"):
        raise BackboneError(
            f'{architecture} has no weights "{tag}" on the Hugging Face Hub. Its tags: {", ".join(tags)}.'
        )
    # open_clip would load these weights with the wrong activation, and only warn.
    if settings.get("quick_gelu") and f"{architecture}-quickgelu" in known:
        architecture += "-quickgelu"
    repository = "/".join(settings["hf_hub"].split("/")[:2])
    return BackboneId(architecture, tag, repository, "main", settings["resize_mode"], settings["interpolation"])


def extra_packages(identity: BackboneId) -> list[str]:
    """What this backbone needs besides ipcqa's own requirements."""
    text = _config(identity.architecture).get("text_cfg", {})
    return ["transformers"] if text.get("hf_tokenizer_name") or text.get("hf_model_name") else []


def _require_packages(identity: BackboneId) -> None:
    if missing := [package for package in extra_packages(identity) if not find_spec(package)]:
        raise BackboneError(f"{identity.architecture} needs another package: pip install {' '.join(missing)}")


@cache
def _config(architecture: str) -> dict[str, Any]:
    # Only built-in names: open_clip reads others, such as "hf-hub:…", as places to load a configuration from.
    return open_clip.get_model_config(architecture) if architecture in open_clip.list_models() else {}


def weights_path(identity: BackboneId) -> Path:
    return checkpoint_path(identity.repository, WEIGHTS_FILE, identity.revision)


def _central_square(box: Edges, resolution: int) -> Edges:
    """Snapped to the output's pixel grid, so that it equals open_clip's resizing and then cropping."""
    left, top, right, bottom = box
    side = min(right - left, bottom - top)

    def span(start: float, end: float) -> tuple[float, float]:
        cells = int(resolution * (end - start) / side)
        if cells <= resolution:
            return start, end
        first = round((cells - resolution) / 2)
        return start + first * (end - start) / cells, start + (first + resolution) * (end - start) / cells

    (left, right), (top, bottom) = span(left, right), span(top, bottom)
    return left, top, right, bottom


class Backbone:
    """Loads each tower on first use. Safe to share between threads."""

    def __init__(self, identity: BackboneId, precision: torch.dtype | None = None) -> None:
        """`precision` is that of `lean_clip`'s image tower. The default is the fastest on this processor."""
        self.identity = identity
        self._precision = precision or choose_precision()
        self._config = _config(identity.architecture)
        preprocessing = open_clip.get_pretrained_cfg(identity.architecture, identity.pretrained)
        if "vision_cfg" not in self._config or not preprocessing:
            raise BackboneError(f"open_clip does not know the backbone {identity}.")
        self._mean, self._std = (torch.tensor(preprocessing[key]).view(3, 1, 1) for key in ("mean", "std"))
        self.resolution = int(np.max(self._config["vision_cfg"].get("image_size", 224)))
        self.width: int = self._config["embed_dim"]
        self.device = choose_device()
        self._lean = self.device == "cpu" and lean_clip.supports(self._config)
        precision = self._precision if self._lean else torch.float32
        self.fingerprint = f"{identity.repository}@{identity.revision} {identity} {self.device} {precision}"
        self._lock = threading.Lock()  # one pass already fills every core

    def seen_box(self, box: Edges) -> Edges:
        """The part of a box that `view` shows: all of it for a checkpoint that squashes, else its central square."""
        return box if self.identity.resize_mode == "squash" else _central_square(box, self.resolution)

    def view(self, picture: Image.Image, box: Edges) -> np.ndarray:
        """What the encoder is to see of a box in a picture from `load_picture`: uint8, (resolution, resolution, 3)."""
        resampling = Image.Resampling[self.identity.interpolation.upper()]
        return np.array(picture.resize((self.resolution, self.resolution), resampling, self.seen_box(box)))

    def normalise(self, view: np.ndarray) -> Tensor:
        """The encoder's input, (3, resolution, resolution)."""
        return (torch.from_numpy(view).permute(2, 0, 1) / 255 - self._mean) / self._std

    @torch.no_grad()
    def embed_pixels(self, pixels: Tensor) -> Tensor:
        with self._lock:
            return F.normalize(self._image_tower(pixels.to(self.device)).float().cpu(), dim=-1)

    def encode(self, view: np.ndarray) -> Tensor:
        """Shape (1, D). In float16, as in embedding files, so that training's cache holds what is served."""
        return self.embed_pixels(self.normalise(view)[None]).half()

    @torch.no_grad()
    def embed_patches(self, view: np.ndarray) -> Tensor | None:
        """A unit vector for each patch, (patches, D). None for an architecture that `lean_clip` lacks."""
        if not lean_clip.supports(self._config):
            return None
        with self._lock:
            return F.normalize(self._lean_image_tower.patch_embeddings(self.normalise(view)[None])[0])

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        with self._lock:
            batches = self._tokenizer(list(texts)).to(self.device).split(128)
            return F.normalize(torch.cat([self._text_tower(batch) for batch in batches]).float().cpu(), dim=-1)

    @cached_property
    def _tokenizer(self) -> Callable[[list[str]], Tensor]:
        _require_packages(self.identity)
        return open_clip.get_tokenizer(self.identity.architecture)

    @cached_property
    def _image_tower(self) -> Callable[[Tensor], Tensor]:
        return self._lean_image_tower if self._lean else self._stock.encode_image

    @cached_property
    def _lean_image_tower(self) -> lean_clip.ImageTower:
        return lean_clip.ImageTower(weights_path(self.identity), self._config, self._precision)

    @cached_property
    def _text_tower(self) -> Callable[[Tensor], Tensor]:
        if not self._lean:
            return self._stock.encode_text
        return lean_clip.TextTower(weights_path(self.identity), self._config)

    @cached_property
    def _stock(self) -> Any:
        return stock_model(self.identity, self.device)


def stock_model(identity: BackboneId, device: str = "cpu") -> Any:
    """open_clip's own float32 modules."""
    if "hf_model_name" in _config(identity.architecture).get("text_cfg", {}):
        _require_packages(identity)
    return open_clip.create_model(identity.architecture, str(weights_path(identity)), device=device).eval()


@cache
def shared_backbone(identity: BackboneId) -> Backbone:
    """One copy of the weights, however many models use them."""
    return Backbone(identity)
