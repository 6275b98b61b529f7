from dataclasses import asdict, replace

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from pydantic import TypeAdapter
from samples import DOG, WREN

from ipcqa_core.errors import BackboneError
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.checkpoints import (
    DEFAULT_BACKBONE,
    DEFAULT_SETTINGS,
    BackboneId,
    extra_packages,
    find_backbone,
    name_backbone,
    read_settings,
    stock_model,
)
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Sight

LEAST_COSINE = {"float32": 0.9999, "bfloat16": 0.9998, "int8": 0.995}


def embedded(backbone, picture):
    return Sight(picture).embedding(backbone, WHOLE)


def pixels_of(backbone, picture):
    return backbone.normalise(backbone.view(picture, WHOLE.pixels(picture.size)))


@pytest.fixture(scope="module")
def stock():
    return stock_model(DEFAULT_BACKBONE)


@pytest.mark.parametrize("precision", LEAST_COSINE, ids=str)
def test_pictures_embed_as_in_stock_open_clip(stock, precision):
    picture = load_picture(DOG)
    with torch.no_grad():
        expected = stock.encode_image(open_clip.image_transform(224, is_train=False)(picture)[None], normalize=True)
    assert (embedded(Backbone(DEFAULT_BACKBONE, precision), picture) * expected).sum() > LEAST_COSINE[precision]


def test_texts_embed_as_in_stock_open_clip(stock, cub):
    texts = ["a red crest", "a long, thin, pointed bill"]
    with torch.no_grad():
        expected = stock.encode_text(open_clip.get_tokenizer("ViT-B-16")(texts), normalize=True)
    assert torch.allclose(cub.backbone.embed_texts(texts), expected, atol=1e-5)


def test_backbones_are_found_with_their_right_activation():
    assert read_settings(DEFAULT_BACKBONE) == DEFAULT_SETTINGS
    assert find_backbone("ViT-B-16") == find_backbone("ViT-B-16-quickgelu:openai") == DEFAULT_BACKBONE
    with pytest.raises(BackboneError, match='closest is "ViT-B-32"'):
        find_backbone("ViT-B32")


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8))


def test_a_second_backbone_embeds_as_in_stock_open_clip():
    identity = find_backbone("ViT-B-32:openai")
    assert identity.architecture == "ViT-B-32-quickgelu" and len(identity.revision) == 40
    backbone, stock = Backbone(identity, "float32"), stock_model(identity)
    pictures, texts = [load_picture(DOG), load_picture(WREN)], ["a dog", "a bird"]
    seen, read = torch.cat([embedded(backbone, picture) for picture in pictures]), backbone.embed_texts(texts)
    with torch.no_grad():
        pixels = torch.stack([open_clip.image_transform(224, is_train=False)(picture) for picture in pictures])
        assert (seen * stock.encode_image(pixels, normalize=True)).sum(dim=1).min() > 0.9999
    assert (seen @ read.T).argmax(dim=1).tolist() == [0, 1]


@pytest.mark.parametrize("size", [(500, 333), (301, 640), (32, 32)])
@pytest.mark.parametrize("name", ["ViT-B-16", "ViT-B-16-SigLIP2", "ViT-L-14-CLIPA", "MobileCLIP-S1"])
def test_a_picture_is_resized_as_its_checkpoint_expects(name, size):
    backbone = Backbone(identity := name_backbone(name))
    settings = open_clip.get_pretrained_cfg(identity.architecture, identity.pretrained)
    settings = {key: settings[key] for key in ("mean", "std", "resize_mode", "interpolation")}
    expected = open_clip.image_transform(backbone.resolution, is_train=False, **settings)(noise(*size))
    assert (pixels_of(backbone, noise(*size)) - expected).abs().mean() < 1e-3


def test_a_card_that_names_no_resizing_keeps_the_central_square():
    squashing = name_backbone("ViT-L-14-CLIPA")
    card = {key: asdict(squashing)[key] for key in ("architecture", "pretrained", "repository", "revision")}
    older = TypeAdapter(BackboneId).validate_python(card)
    assert squashing != older == replace(squashing, resize_mode="shortest", interpolation="bicubic")
    assert torch.equal(
        *(pixels_of(Backbone(older), p) for p in (noise(424, 224), noise(424, 224).crop((100, 0, 324, 224))))
    )


def test_every_name_gives_a_backbone_or_a_reason():
    refused = set()
    for architecture, tag in open_clip.list_pretrained():
        try:
            identity = name_backbone(f"{architecture}:{tag}")
        except BackboneError:
            refused.add(architecture)
        else:
            assert TypeAdapter(BackboneId).validate_python(asdict(identity)) == identity
            assert Backbone(identity).width
    assert refused and all("clap" in name.lower() for name in refused)  # these hear, and do not see


def test_a_backbone_names_the_packages_that_it_needs():
    assert extra_packages(DEFAULT_BACKBONE) == extra_packages(name_backbone("mammut_ViT-L-14")) == []
    for name in ("ViT-B-16-SigLIP2", "roberta-ViT-B-32"):
        assert extra_packages(name_backbone(name)) == ["transformers"]
