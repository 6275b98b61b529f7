import sys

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


def test_a_conversion_is_made_once_silently_and_damage_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: tmp_path)
    (tmp_path / "draft-0123abcd").mkdir()
    layer, builds, inputs = nn.Linear(3, 2), [], torch.randn(5, 3)
    recipe = Recipe("layer", lambda: builds.append(1) or layer, (torch.zeros(2, 3),), [[-1, 3]])
    for _ in range(2):
        assert torch.allclose(Runner(recipe, "float32")(inputs), layer(inputs), atol=1e-5)
    assert builds == [1] and not list(tmp_path.glob("draft-*")) and sys.modules["openvino_telemetry"] is None
    Runner(recipe, "bfloat16")(inputs)
    assert sorted(path.parent.name for path in tmp_path.rglob("*.blob")) == ["bfloat16", "float32"]
    next(tmp_path.glob("*/encoder.xml")).write_text("cut")
    with pytest.raises(BackboneError, match="Delete it"):
        Runner(recipe, "float32")(inputs)
