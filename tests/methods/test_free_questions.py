from pathlib import Path
from random import Random

import pytest
from samples import DOG, KINGFISHER, OWL, TRUCK, example

from ipcqa_core import Explainer
from ipcqa_core.choosing import Chooser
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.free import lexicon
from ipcqa_core.methods.free.reading import read
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import afresh, sight_of
from ipcqa_train.evaluate.free import free_answers

PETS = Path(__file__).parents[1] / "models" / "format1" / "pets"


@pytest.fixture(scope="module")
def sights():
    pictures = {"kingfisher": KINGFISHER, "owl": OWL, "truck": TRUCK, "dog": DOG}
    return {name: sight_of(path) for name, path in (pictures | {n: example(n) for n in ("mute_swan", "cow")}).items()}


@pytest.mark.parametrize(
    "wordings",
    [
        ("a yellow bill", "is the beak yellow?", "Is the bird's beak yelow", "has it got a yellow beek"),
        ("a white belly", "its tummy is white, isn't it?", "WHITE STOMACH"),
        ("mostly blue plumage", "is it blue", "is this a blue bird?", "are its feathers blue"),
        ("some red feathers", "does it have any red on it", "is there red"),
        ("a white wing patch", "is there white on its wings?"),
        ("four legs", "does the dog have 4 legs", "is it four-legged"),
    ],
)
def test_paraphrases_are_read_alike(wordings):
    assert len({read(text).key for text in wordings}) == 1


def test_what_differs_is_read_apart():
    texts = ("is it blue", "is there any blue", "blue wings", "a blue sky", "a bird with wings", "a bird without wings")
    assert len({read(text).key for text in texts}) == len(texts)


@pytest.mark.parametrize(
    ("model", "picture", "true", "false"),
    [
        ("birds", "kingfisher", "is it a bird?|is it an animal?|does it have wings.|is it outside|is its breast orange",
         "two heads|is it a duck|is it not a kingfisher?|is it swimming|no feathers|is the head pink"),
        ("birds", "mute_swan", "is it white|is it in the water|is it a water bird", "it isn't white|is it an owl"),
        ("cub", "truck", "is it a vehicle", "is it a bird?|does it have a beak"),
        ("cifar100", "cow", "does it have legs?|is it a farm animal|is it outdoors", "wheels?|can it fly"),
        ("cifar10", "truck", "is there any red on it|is it man-made", "is it alive|is the truck green"),
    ],
)  # fmt: skip
def test_plain_questions(explainers, sights, model, picture, true, false):
    expected = dict.fromkeys(true.split("|"), True) | dict.fromkeys(false.split("|"), False)
    assert {text: explainers[model].ask(sights[picture], text).answer for text in expected} == expected


@pytest.mark.parametrize("text", ["what colour is it?", "asdfgh", "is it a duck or a goose?", "does it migrate", "!!"])
def test_what_is_no_question_gets_no_answer(cub, wren, text):
    reply = cub.ask(wren, text)
    assert reply.answer is None and reply.probability is None and "yes-or-no" in reply.reason


@pytest.mark.parametrize("text", ["", " ? ", "a" * 201])
def test_empty_and_long_questions_are_refused(cub, wren, text):
    with pytest.raises(UsageError):
        cub.ask(wren, text)


@pytest.mark.parametrize(("model", "picture"), [("birds", "owl"), ("cifar100", "cow"), ("cifar10", "dog")])
@pytest.mark.parametrize("method", [None, "ip"])
def test_a_row_s_question_gets_its_answer_and_place(explainers, sights, model, picture, method):
    explainer, sight = explainers[model], sights[picture]
    for step in explainer.explain(sight, 5, method).steps:
        reply = explainer.ask(sight, f"Does it have {step.question.replace('bill', 'beak').upper()}?", method)
        assert (reply.trait, reply.answer, reply.trait_answer) == (step.question, step.answer, step.answer)
        assert (reply.part, reply.point) == (step.part, step.point)


def test_a_part_that_is_cut_off_is_out_of_view(birds, sights):
    whole = sights["kingfisher"]
    (x, y), (width, height) = birds.ask(whole, "does it have eyes").point, whole.picture.size
    reach = height / 7
    head = birds.look(
        whole.picture.crop((x * width - reach, y * height - reach, x * width + reach, y * height + reach))
    )
    for text in ("is the tail blue", "is the tail purple", "does it have a tail"):
        reply = birds.ask(head, text)
        assert (reply.answer, reply.part, reply.reason) == (None, "tail", "The tail is out of view.")
    assert birds.ask(head, "can you see its tail").answer is False


def test_a_question_and_its_denial_never_agree(explainers, sights):
    random, answered = Random(0), 0
    states = ["blue", "a duck", "a dog", "flying", "outside", "on a branch", "small and brown", "a bird with no tail"]
    things = ["wings", "a yellow beak", "four legs", "wheels or fins", "a long tail and red eyes", "a saddle"]
    forms = [
        (states, "is it {}?", ["is it not {}?", "it isn't {}", "isnt it {}", "It's not {}."]),
        (things, "does it have {}", ["does it not have {}", "it doesn't have {}", "it has no {}", "without {}"]),
    ]
    for _ in range(80):
        model, picture = random.choice([("birds", "kingfisher"), ("cub", "owl"), ("cifar10", "dog")])
        claims, question, denials = random.choice(forms)
        claim = random.choice([*claims, random.choice(explainers[model].model.card.questions)])
        yes, no = (explainers[model].ask(sights[picture], f.format(claim)) for f in (question, random.choice(denials)))
        assert no.answer is (None if yes.answer is None else not yes.answer), no.question
        answered += yes.answer is not None
    assert answered > 40


def test_a_model_without_regions_answers(sights):
    pets = Explainer.load(PETS)
    replies = [
        pets.ask(sights["truck"], text).answer for text in ("is it a truck", "is there red on it", "is it an animal")
    ]
    assert replies == [True, True, False]


def test_a_grey_copy_has_no_hue(birds):
    grey = birds.look(load_picture(KINGFISHER).convert("L"))
    assert birds.ask(grey, "is the photo black and white").answer
    assert not any(birds.ask(grey, text).answer for text in ("is it blue", "an orange chest", "are its cheeks orange"))


def test_the_word_lists_agree():
    assert set(lexicon.SYNONYMS.values()) <= lexicon.ROLES.keys()
    assert {word for words in lexicon.COMPOUNDS.values() for word in words} <= lexicon.ROLES.keys()
    assert all(sum(word in marks for marks in topic.values()) < len(topic) for word, topic in lexicon.TOPIC_OF.items())


def test_the_audit_counts_answers_and_right_ones(cub, tmp_path):
    rows = [("is it a bird", "yes"), ("is it a car", "yes"), ("asdfgh", "no")]
    lines = ["picture,question,answer", *(f"{OWL.name},{question},{answer}" for question, answer in rows)]
    (labels := tmp_path / "labels.csv").write_text("\n".join(lines))
    marks = free_answers(labels, Chooser([cub]), OWL.parent, afresh)
    assert list(marks.values()) == [[True, True, False], [True, False]]
