"""Which CLIP: its name, its settings and its file. open_clip takes seconds to import, so that waits until needed."""

from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ipcqa_core.errors import BackboneError
from ipcqa_core.support.names import closest
from ipcqa_core.vision.hub import checkpoint_path

WEIGHTS_FILE = "open_clip_model.safetensors"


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
    known = {model for model, _ in _open_clip().list_pretrained() if "vision_cfg" in _config(model)}  # not for sound
    if architecture not in known:
        raise BackboneError(
            f'open_clip has no pretrained model "{architecture}" for pictures. '
            f'The closest is "{closest(architecture, sorted(known))}".'
        )
    tags = _open_clip().list_pretrained_tags_by_model(architecture)
    tag = tag or ("openai" if "openai" in tags else tags[0])
    settings = _open_clip().get_pretrained_cfg(architecture, tag)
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
    return _open_clip().get_model_config(architecture) if architecture in _open_clip().list_models() else {}


def weights_path(identity: BackboneId) -> Path:
    return checkpoint_path(identity.repository, WEIGHTS_FILE, identity.revision)


def stock_model(identity: BackboneId) -> Any:
    """open_clip's own float32 modules."""
    if "hf_model_name" in _config(identity.architecture).get("text_cfg", {}):
        _require_packages(identity)
    return _open_clip().create_model(identity.architecture, str(weights_path(identity))).eval()


def tokenizer(identity: BackboneId) -> Any:
    _require_packages(identity)
    return _open_clip().get_tokenizer(identity.architecture)


@dataclass(frozen=True)
class Settings:
    resolution: int
    width: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    plain: bool  # two transformers as OpenAI's, with no option set


DEFAULT_SETTINGS = Settings(224, 512, (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711), True)


def read_settings(identity: BackboneId) -> Settings:
    config = _config(identity.architecture)
    preprocessing = _open_clip().get_pretrained_cfg(identity.architecture, identity.pretrained)
    if "vision_cfg" not in config or not preprocessing:
        raise BackboneError(f"open_clip does not know the backbone {identity}.")
    vision = config["vision_cfg"]
    plain = (
        config.keys() - {"quick_gelu"} == {"embed_dim", "vision_cfg", "text_cfg"}
        and vision.keys() == {"image_size", "layers", "width", "patch_size"}
        and isinstance(vision["layers"], int)
        and config["text_cfg"].keys() == {"context_length", "vocab_size", "width", "heads", "layers"}
    )
    mean, std = (tuple(preprocessing[key]) for key in ("mean", "std"))
    return Settings(int(np.max(vision.get("image_size", 224))), config["embed_dim"], mean, std, plain)


def _open_clip() -> Any:
    return import_module("open_clip")
