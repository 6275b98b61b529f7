import errno
import os
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
import timm
import torch
from PIL import Image
from samples import WREN
from torch import nn
from torchvision.transforms.functional import normalize, to_tensor

from ipcqa_core.errors import BackboneError
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.hub import checkpoint_path
from ipcqa_core.vision.patch_encoder import (
    ARCHITECTURE,
    PATCH_WEIGHTS_FILE,
    REPOSITORY,
    REVISION,
    PatchEncoder,
    patch_pixels,
)
from ipcqa_core.vision.runtime import Recipe, Runner


@pytest.mark.parametrize(("precision", "least"), [("float32", 0.9999), ("bfloat16", 0.998)])
def test_patches_are_encoded_as_in_stock_timm_at_any_shape(precision, least):
    path, encoder = checkpoint_path(REPOSITORY, PATCH_WEIGHTS_FILE, REVISION), PatchEncoder(precision)
    stock = timm.create_model(ARCHITECTURE, dynamic_img_size=True, checkpoint_path=path).eval()
    for size in ((300, 300), (500, 170)):
        pixels = patch_pixels(Image.open(WREN).convert("RGB").resize(size), WHOLE)
        inputs = normalize(to_tensor(pixels), timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        with torch.no_grad():
            expected = stock.forward_features(inputs[None])[0, [0, *range(5, 5 + pixels[::14, ::14, 0].size)]]
        assert torch.cosine_similarity(encoder.encode(pixels).float(), expected).mean() > least


@pytest.fixture
def layer(tmp_path, monkeypatch):
    """A recipe, its builds so far, and a check that it runs rightly."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    module, builds, inputs = nn.Linear(64, 64), [], torch.randn(5, 64)
    recipe = Recipe("layer", lambda: builds.append(1) or module, (torch.zeros(2, 64),), [[-1, 64]])
    return recipe, builds, lambda: torch.allclose(Runner(recipe, "float32")(inputs), module(inputs), atol=1e-5)


def test_a_conversion_is_made_once_and_stale_ones_go(layer, tmp_path):
    (recipe, builds, runs_rightly), root = layer, tmp_path / "ipcqa" / "encoders" / "openvino"
    for stale in ("draft-0123abcd", "0123456789abcdef"):
        (root / stale).mkdir(parents=True)
    assert runs_rightly() and runs_rightly() and builds == [1] and sys.modules["openvino_telemetry"] is None
    Runner(recipe, "bfloat16")(torch.zeros(1, 64))
    assert sorted(path.parent.name for path in root.rglob("*.blob")) == ["bfloat16", "float32"]
    (first,) = root.glob("*/")
    Runner(replace(recipe, name="second"), "float32").prepare()
    assert first.exists()
    os.utime(first, (0, 0))
    Runner(replace(recipe, name="third"), "float32").prepare()
    assert not first.exists()


@pytest.mark.parametrize(("file", "conversions"), [("encoder.bin", 2), ("encoder.xml", 2), ("*.blob", 1)])
def test_a_damaged_conversion_is_rebuilt(layer, tmp_path, file, conversions):
    _, builds, runs_rightly = layer
    assert runs_rightly()
    content = (path := next(tmp_path.rglob(file))).read_bytes()
    middle = len(content) // 2
    path.unlink()
    path.write_bytes(damaged := content[:middle] + bytes(500) + content[middle + 500 :])
    assert runs_rightly() and len(builds) == conversions
    assert damaged not in [path.read_bytes() for path in tmp_path.rglob(file)]


def test_a_read_only_cache_gets_advice(layer, monkeypatch):
    monkeypatch.setattr("pathlib.Path.mkdir", Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    with pytest.raises(BackboneError, match=r"Read-only.*HF_ASSETS_CACHE"):
        layer[2]()
