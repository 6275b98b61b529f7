"""CLIP: pictures and phrases to unit vectors in one space."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import open_clip
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ipcqa_core.errors import BackboneError
from ipcqa_core.support.names import closest
from ipcqa_core.vision import lean_clip
from ipcqa_core.vision.framing import CENTRE, Crop

WEIGHTS_FILE = "open_clip_model.safetensors"


@dataclass(frozen=True)
class BackboneId:
    """One checkpoint. The architecture carries its activation, the tag its preprocessing."""

    architecture: str
    pretrained: str
    repository: str
    revision: str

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
    architecture, _, tag = name.partition(":")
    tags = open_clip.list_pretrained_tags_by_model(architecture) if architecture in open_clip.list_models() else []
    if not tags:
        known = sorted({model for model, _ in open_clip.list_pretrained()})
        raise BackboneError(
            f'open_clip has no pretrained model "{architecture}". The closest is "{closest(architecture, known)}".'
        )
    tag = tag or ("openai" if "openai" in tags else tags[0])
    settings = open_clip.get_pretrained_cfg(architecture, tag)
    if not settings.get("hf_hub"):
        raise BackboneError(
            f'{architecture} has no weights "{tag}" on the Hugging Face Hub. Its tags: {", ".join(tags)}.'
        )
    text = open_clip.get_model_config(architecture)["text_cfg"]
    if {"hf_tokenizer_name", "hf_model_name"} & text.keys() and not find_spec("transformers"):
        raise BackboneError(f"{architecture} needs another package: pip install transformers")
    # open_clip would load these weights with the wrong activation, and only warn.
    if settings.get("quick_gelu") and f"{architecture}-quickgelu" in open_clip.list_models():
        architecture += "-quickgelu"
    if f"{architecture}:{tag}" == str(DEFAULT_BACKBONE):
        return DEFAULT_BACKBONE
    unpinned = BackboneId(architecture, tag, "/".join(settings["hf_hub"].split("/")[:2]), "main")
    return replace(unpinned, revision=weights_path(unpinned).parent.name)


def weights_path(identity: BackboneId) -> Path:
    """The checkpoint on disk. The Hub is contacted only if it is not there yet."""
    cached = huggingface_hub.try_to_load_from_cache(identity.repository, WEIGHTS_FILE, revision=identity.revision)
    if isinstance(cached, str):
        return Path(cached)
    print(f"Downloading CLIP ({identity.repository}) from the Hugging Face Hub, once.", file=sys.stderr)
    try:
        return Path(huggingface_hub.hf_hub_download(identity.repository, WEIGHTS_FILE, revision=identity.revision))
    except Exception as error:  # the Hub client passes on the errors of its HTTP library and of the disk
        raise BackboneError(
            f"CLIP ({identity.repository}) could not be downloaded from the Hugging Face Hub. Check the "
            f"network and the free disk space, and that HF_HUB_OFFLINE is not set. Cause: {error}"
        ) from error


class Backbone:
    """Loads each tower on first use. Safe to share between threads."""

    def __init__(self, identity: BackboneId, precision: torch.dtype | None = None) -> None:
        """`precision` is that of `lean_clip`'s image tower. The default is the fastest on this processor."""
        self.identity = identity
        self._precision = precision or (torch.bfloat16 if lean_clip.has_bfloat16() else torch.float32)
        # Only built-in names: open_clip reads others, such as "hf-hub:…", as places to load a configuration from.
        known = identity.architecture in open_clip.list_models()
        self._config: dict[str, Any] = open_clip.get_model_config(identity.architecture) if known else {}
        preprocessing = open_clip.get_pretrained_cfg(identity.architecture, identity.pretrained)
        if not self._config or not preprocessing:
            raise BackboneError(f"open_clip does not know the backbone {identity}.")
        self._mean, self._std = (torch.tensor(preprocessing[key]).view(3, 1, 1) for key in ("mean", "std"))
        self.resolution = int(np.max(self._config["vision_cfg"].get("image_size", 224)))
        self.width: int = self._config["embed_dim"]
        self.device = os.environ.get("IPCQA_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
        self._lean = self.device == "cpu" and lean_clip.supports(self._config)
        self._lock = threading.Lock()  # one pass already fills every core

    def pixels(self, picture: Image.Image, crop: Crop = CENTRE) -> Tensor:
        """The encoder's input, (3, resolution, resolution), for a picture from `load_picture`."""
        square = torch.from_numpy(np.array(crop.cut(picture, self.resolution)))
        return (square.permute(2, 0, 1) / 255 - self._mean) / self._std

    @torch.no_grad()
    def embed_pixels(self, pixels: Tensor) -> Tensor:
        with self._lock:
            return F.normalize(self._image_tower(pixels.to(self.device)).float().cpu(), dim=-1)

    def embed_picture(self, picture: Image.Image, crop: Crop = CENTRE) -> Tensor:
        """Shape (1, D)."""
        return self.embed_pixels(self.pixels(picture, crop)[None])

    @torch.no_grad()
    def embed_patches(self, picture: Image.Image) -> Tensor | None:
        """A unit vector for each patch, (patches, D). None for an architecture that `lean_clip` lacks."""
        if not lean_clip.supports(self._config):
            return None
        with self._lock:
            return F.normalize(self._lean_image_tower.patch_embeddings(self.pixels(picture)[None])[0])

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        with self._lock:
            batches = self._tokenizer(list(texts)).to(self.device).split(128)
            return F.normalize(torch.cat([self._text_tower(batch) for batch in batches]).float().cpu(), dim=-1)

    @cached_property
    def _tokenizer(self) -> Callable[[list[str]], Tensor]:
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
    return open_clip.create_model(identity.architecture, str(weights_path(identity)), device=device).eval()


@cache
def shared_backbone(identity: BackboneId) -> Backbone:
    """One copy of the weights, however many models use them."""
    return Backbone(identity)
