import open_clip
import pytest
import torch
from samples import DOG

from ipcqa_core.errors import BackboneError
from ipcqa_core.vision.backbone import DEFAULT_BACKBONE, Backbone, BackboneId, find_backbone, stock_model, weights_path
from ipcqa_core.vision.pictures import load_picture

LEAST_COSINE = {torch.float32: 0.9999, torch.bfloat16: 0.9998}


@pytest.fixture(scope="module")
def stock():
    return stock_model(DEFAULT_BACKBONE)


@pytest.mark.parametrize("precision", LEAST_COSINE, ids=str)
def test_pictures_embed_as_in_stock_open_clip(stock, precision):
    picture = load_picture(DOG)
    with torch.no_grad():
        expected = stock.encode_image(open_clip.image_transform(224, is_train=False)(picture)[None], normalize=True)
    assert (Backbone(DEFAULT_BACKBONE, precision).embed_picture(picture) * expected).sum() > LEAST_COSINE[precision]


def test_texts_embed_as_in_stock_open_clip(stock, birds):
    texts = ["a red crest", "a long, thin, pointed bill"]
    with torch.no_grad():
        expected = stock.encode_text(open_clip.get_tokenizer("ViT-B-16")(texts), normalize=True)
    assert torch.allclose(birds.backbone.embed_texts(texts), expected, atol=1e-5)


@pytest.mark.parametrize("precision", LEAST_COSINE, ids=str)
def test_an_embedding_does_not_depend_on_its_batch(precision):
    backbone = Backbone(DEFAULT_BACKBONE, precision)
    pixels = torch.stack([backbone.pixels(load_picture(DOG).rotate(40 * turn)) for turn in range(5)])
    assert torch.allclose(backbone.embed_pixels(pixels)[3], backbone.embed_pixels(pixels[3:4])[0], atol=1e-6)


def test_backbones_are_found_with_their_right_activation():
    assert find_backbone("ViT-B-16") == find_backbone("ViT-B-16-quickgelu:openai") == DEFAULT_BACKBONE
    with pytest.raises(BackboneError, match='closest is "ViT-B-32"'):
        find_backbone("ViT-B32")


def test_missing_weights_get_a_clear_message(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(BackboneError, match="could not be downloaded"):
        weights_path(BackboneId("ViT-B-16", "openai", "nobody/nothing", "0" * 40))
