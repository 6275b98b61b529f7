from random import Random

import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from samples import DOG, KINGFISHER, WREN

from ipcqa_core import Crop
from ipcqa_core.vision.colours import hue_bins
from ipcqa_core.vision.pictures import load_picture
from ipcqa_train.data.alterations import screen


@pytest.fixture(scope="module")
def photo():
    return load_picture(KINGFISHER)


@pytest.fixture(scope="module")
def parts(birds, photo):
    """Where the parts are, in pixels."""
    steps = birds.explain(photo, 20, answers={"a red eye": False, "a red belly": False}).steps
    return {step.part: (step.point[0] * photo.width, step.point[1] * photo.height) for step in steps if step.point}


def holds(box, x, y):
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def test_answers_about_a_part_have_a_place_on_the_subject(birds, photo, parts):
    explanation = birds.explain(photo, 20)
    assert all((step.part is None) == (step.point is None) for step in explanation.steps)
    assert all(holds(explanation.subject, *step.point) for step in explanation.steps if step.point)
    assert len(parts) > 3 and parts["eye"][1] < parts["belly"][1]
    mirrored = birds.explain(ImageOps.mirror(photo), answers={"a red eye": False}).steps[-1]
    assert 1 - mirrored.point[0] == pytest.approx(parts["eye"][0] / photo.width, abs=0.03)


def test_a_covered_head_is_not_spoken_of(birds, photo, parts):
    (x, y), reach, covered = parts["eye"], 0.6 * (parts["belly"][1] - parts["eye"][1]), photo.copy()
    ImageDraw.Draw(covered).rectangle((x - 2.5 * reach, y - reach, x + 2.5 * reach, y + reach), "#585")
    sight = birds.look(covered)
    for method in birds.methods:
        explanation = birds.explain(sight, 20, method)
        assert {"bill", "eye", "crown"} <= set(explanation.out_of_view)
        about_the_head = [
            step
            for step in explanation.steps
            if step.part in birds.model.card.anatomy.head and step.part in explanation.out_of_view
        ]
        assert bool(about_the_head) == (method == "ip")
        assert all(step.answer is None and step.point is None for step in about_the_head)


def test_no_hue_is_affirmed_of_a_grey_photo(birds, photo):
    hues = [question for question in birds.model.card.questions if hue_bins(question).any()]
    assert any(birds.own_answers(photo, hues).values())
    assert not any(birds.own_answers(photo.convert("L"), hues).values())


def test_a_small_bird_is_found_in_a_wide_photo(birds, photo):
    scene = photo.crop((0, 0, 80, 60)).resize((2400, 1600)).filter(ImageFilter.GaussianBlur(9))
    scene.paste(ImageOps.contain(load_picture(WREN), (420, 420)), (1850, 150))
    explanation = birds.explain(scene)
    assert explanation.label == "Rock Wren" and explanation.box.area < 0.15 and holds(explanation.box, 0.86, 0.18)


def test_it_keeps_to_one_of_two_birds_and_a_crop_chooses(birds, photo):
    pair = Image.new("RGB", (1200, 600))
    for left, picture in ((0, photo), (600, load_picture(WREN))):
        pair.paste(ImageOps.pad(picture, (600, 600), color="#776"), (left, 0))
    explanation = birds.explain(pair, 10)
    assert {step.point[0] < 0.5 for step in explanation.steps if step.point} == {
        explanation.label == "Common Kingfisher"
    }
    for x, label in ((0.25, "Common Kingfisher"), (0.75, "Rock Wren")):
        chosen = birds.explain(pair, crop=Crop(x, 0.5, 1))
        assert chosen.label == label and chosen.box == pytest.approx((x - 0.25, 0, x + 0.25, 1))


def test_a_model_without_keypoints_finds_its_subject_and_claims_no_parts(explainers):
    screenshot = screen((1600, 900), Random(1))
    screenshot.paste(ImageOps.fit(load_picture(DOG), (330, 300)), (60, 520))
    explanation = explainers["cifar10"].explain(screenshot)
    assert explanation.label == "Dog" and explanation.box.area < 0.4 and holds(explanation.subject, 0.14, 0.74)
    assert explanation.out_of_view == [] and not any(step.part or step.point for step in explanation.steps)


def test_models_with_one_locator_look_once(birds, cub, photo):
    assert cub.has_seen(sight := birds.look(photo))
    assert torch.equal(cub.focus(sight).features.embeddings, birds.focus(sight).features.embeddings)
