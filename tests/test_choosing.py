import pytest
import torch
from PIL import ImageOps
from samples import DOG, KINGFISHER, TRUCK, WREN, example

from ipcqa_assets import MODELS, QUESTIONS, SPECIES, rows_of
from ipcqa_core import Chooser, Explainer
from ipcqa_core.methods.groups import lead_of
from ipcqa_core.methods.stages import top_guesses
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Sight


@pytest.fixture(scope="module")
def chooser(explainers):
    return Chooser(list(explainers.values()))


@pytest.mark.parametrize(("name", "model"), [("dog", "cifar10"), ("kangaroo", "cifar100"), ("rock_wren", "birds")])
def test_a_picture_goes_to_the_model_that_has_its_class(chooser, name, model):
    assert chooser.choose(example(name)).model.name == model


def test_a_thumbnail_goes_to_a_model_of_thumbnails(chooser):
    assert chooser.choose(ImageOps.fit(load_picture(KINGFISHER), (32, 32))).model.name == "cifar10"


def test_another_animal_is_encoded_once_and_scenery_is_searched_for_a_bird(chooser):
    passes = []
    dog = Sight(load_picture(DOG), recall=lambda _, pixels, encode: passes.append(pixels.shape) or encode(pixels))
    chooser.choose(dog).explain(dog)
    assert len(passes) == 2
    scene = load_picture(WREN).resize((2400, 1600), box=(0, 0, 90, 60))
    scene.paste(ImageOps.contain(load_picture(KINGFISHER), (400, 400)), (1900, 100))
    assert chooser.choose(scene).explain(scene).label == "Common Kingfisher"


def test_a_users_model_takes_part(chooser, own_model):
    own = Chooser([*chooser.explainers, Explainer.load(own_model)])
    assert [own.choose(path).model.name for path in (example("crab"), WREN, TRUCK)] == ["pets", "birds", "cifar10"]


def test_a_class_that_a_model_lacks_is_flagged_and_a_better_model_named(chooser, explainers, cub, birds, wren):
    dog, kingfisher = birds.look(DOG), birds.look(KINGFISHER)
    assert [e.familiarity(dog) for e in (explainers["cifar100"], birds)] == ["unknown", "not-a-bird"]
    assert cub.familiarity(example("tawny_owl")) == "unknown-bird"
    assert chooser.better_than(explainers["cifar100"], dog) == "cifar10"
    assert chooser.better_than(cub, kingfisher) == chooser.better_than(explainers["cifar10"], kingfisher) == "birds"
    assert chooser.better_than(cub, wren) is chooser.better_than(birds, wren) is None


def test_birds_has_cubs_species_and_more_with_their_facts(birds, cub):
    card = birds.model.card
    assert card.class_ids == [*cub.model.card.class_ids, *card.class_ids[200:]] and len(card.pictured) >= 350
    assert set(card.class_ids) == {row["class"] for row in rows_of(SPECIES)} == set(card.species)
    assert set(card.untested) == set(card.class_ids[200:])
    assert all(s.group and s.scientific_name and s.link.startswith("https://") for s in card.species.values())
    assert len(set(card.table)) == len(card.table)
    assert {row["question"] for row in rows_of(QUESTIONS / "birds.csv")} <= set(card.questions)
    assert (
        not set(card.checksums.items())
        & set(cub.model.card.checksums.items())
        & {(path.stem, card.checksums[path.stem]) for path in (MODELS / "birds").glob("*.safetensors")}
    )
    found = birds.explain(KINGFISHER).to_dict()
    assert (found["group"], found["scientific_name"]) == ("kingfisher", "Alcedo atthis")


@pytest.mark.parametrize(
    ("shares", "text", "confidence"),
    [
        ((0.5, 0.4, 0.1), "A hummingbird: Rufous or Ruby-throated", 0.9),
        ((0.8, 0.1, 0.1), "Rufous Hummingbird", 0.8),
        ((0.5, 0.1, 0.4), "Rufous Hummingbird", 0.5),
    ],
)
def test_the_group_leads_only_when_it_is_likely_and_no_species_is(birds, shares, text, confidence):
    card, names = birds.model.card, ("Rufous Hummingbird", "Ruby-throated Hummingbird", "Mallard")
    probabilities = torch.zeros(len(card.labels))
    probabilities[[card.labels.index(name) for name in names]] = torch.tensor(shares)
    lead = lead_of(birds.model, top_guesses(card, probabilities)[0], probabilities)
    assert (lead.text, lead.confidence) == (text, pytest.approx(confidence))
