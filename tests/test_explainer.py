import math
import subprocess
import sys

import pytest
import torch
from PIL import Image, ImageOps
from samples import DOG, OWL, TRUCK, WREN, example

from ipcqa_core.classifiers.history import History
from ipcqa_core.errors import UsageError
from ipcqa_core.gallery import gallery
from ipcqa_core.methods.loop import ask
from ipcqa_core.methods.registry import METHODS, ROW_METHODS
from ipcqa_core.vision.pictures import load_picture

SEQUENTIAL = [name for name, method in METHODS.items() if method.answerer.sequential]
YES_NO = [name for name, method in METHODS.items() if method.answerer.binary]


def pairs(steps):
    return [(step.question, step.answer if step.score is None else step.score) for step in steps]


def test_the_gallery_is_named_correctly_but_for_the_misses_that_the_readme_admits(explainers):
    results = {entry.id: (explainers[entry.model].explain(entry.path), entry.label) for entry in gallery()}
    missed = {name: result for name, (result, label) in results.items() if result.label != label or not result.familiar}
    assert missed.keys() <= {"great_egret", "mute_swan", "tawny_owl"}
    assert all(result.confidence < 0.8 and result.out_of_view for result in missed.values())


@pytest.mark.parametrize("trimmed", [0, 0.01, 0.02])
def test_a_closer_look_keeps_to_the_swan_and_not_the_cygnet_beside_it(birds, trimmed):
    family = load_picture(example("mute_swan"))
    assert birds.explain(ImageOps.fit(family, family.size, bleed=trimmed)).box.top < 0.2  # above the cygnets' heads


def test_shipped_models_have_every_method_that_applies(explainers):
    for name, explainer in explainers.items():
        rows = ROW_METHODS if name == "birds" else METHODS
        assert explainer.methods == [m.name for m in rows.values() if name == "cub" or not m.answerer.supervised]


def test_paths_and_pil_images_agree_and_names_are_spelt_out(cub):
    explanation = cub.explain(str(WREN))
    assert (explanation.label, explanation.class_id, len(explanation.steps)) == ("Rock Wren", "198.Rock_Wren", 5)
    assert cub.explain(Image.open(WREN)).steps == explanation.steps
    card = cub.model.card
    assert card.labels[card.class_ids.index("141.Artic_Tern")] == "Arctic Tern"


@pytest.mark.parametrize("method", METHODS)
def test_coefficients_are_the_papers_whatever_the_method(cub, wren, method):
    for length in (1, 7):
        steps = cub.explain(wren, length, method).steps
        atoms = cub.backbone.embed_texts([step.question for step in steps]).double()
        expected = torch.linalg.lstsq(atoms.T, cub.focus(wren).features.embeddings.T.double()).solution[:, 0]
        assert [step.coefficient for step in steps] == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parametrize("method", SEQUENTIAL)
def test_replaying_the_pairs_gives_the_verdict(cub, wren, method):
    for classifier in METHODS[method].classifiers:
        explanation = cub.explain(wren, 6, method, classifier)
        replayed = cub.classify(pairs(explanation.steps), method, classifier)
        assert replayed.class_id == explanation.class_id == explanation.steps[-1].class_id
        assert replayed.confidence == pytest.approx(explanation.confidence, abs=1e-4)
        assert len({step.question for step in explanation.at(20).steps}) == 20


@pytest.mark.parametrize("method", YES_NO)
def test_reversed_answers_overturn_the_verdict(cub, wren, method):
    explanation = cub.explain(wren, 5, method)
    assert (
        cub.classify([(q, a if a is None else not a) for q, a in pairs(explanation.steps)], method).class_id
        != explanation.class_id
    )


@pytest.mark.parametrize("method", [name for name in METHODS if name not in YES_NO])
def test_continuous_answers_are_never_yes_or_no(cub, wren, method):
    steps = cub.explain(wren, 4, method).to_dict()["steps"]
    assert all(step["answer"] is None and isinstance(step["score"], float) for step in steps)
    with pytest.raises(UsageError, match="no Yes or No"):
        cub.explain(wren, 4, method, answers={steps[0]["question"]: True})


@pytest.mark.parametrize("method", ["ip", "vip-conceptqa", "vip-clip", "vip-supervised"])
def test_blind_queriers_choose_alike_for_pictures_with_the_same_answers(cub, wren, method):
    row = METHODS[method]
    first, second = (row.observe(cub.model, cub.focus(sight).features) for sight in (wren, cub.look(OWL)))
    played = ask(cub.model, row, first)
    assert not torch.equal(played.questions, ask(cub.model, row, second).questions)
    for length in range(20):
        opening = History(played.questions[:, :length], played.values[:, :length])
        assert ask(cub.model, row, second, opening).questions[0, length] == played.questions[0, length]


def test_the_weights_multiply_to_the_verdicts_odds(cub, wren):
    for length in (1, 3, 5):
        explanation = cub.explain(wren, length)
        odds = math.prod(step.weight for step in explanation.steps) / 199
        assert odds / (1 + odds) == pytest.approx(explanation.confidence, abs=1e-4)


def test_stop_when_sure(cub, wren):
    steps = cub.explain(wren, method="ip", confidence=0.3).steps
    assert steps[-1].confidence >= 0.3 > max(step.confidence for step in steps[:-1])
    assert cub.explain(wren, 2, "ip", confidence=0.6).length == 2


def test_a_rejected_guess_leaves_the_game(explainers):
    explainer = explainers["cifar10"]
    answers = [(explainer.play().question, True)]
    first, second, *_ = explainer.play(answers).candidates
    after = explainer.play(answers, rejected=[first.label]).candidates
    assert after[0].class_id == second.class_id and first.class_id not in [guess.class_id for guess in after]
    assert after[0].confidence == pytest.approx(second.confidence / (1 - first.confidence), abs=1e-4)
    last, *others = explainer.model.card.class_ids
    assert [guess.class_id for guess in explainer.play(answers, others).candidates] == [last]
    with pytest.raises(UsageError, match="Every class"):
        explainer.play(answers, [last, *others])


def test_the_test_accuracy_is_claimed_only_where_it_applies(cub, wren, birds, explainers):
    assert birds.explain(wren).stage.accuracy is not None and birds.explain(OWL).stage.accuracy is None
    assert explainers["cifar10"].explain(DOG).stage.accuracy is None
    assert explainers["cifar10"].explain(ImageOps.fit(Image.open(DOG), (32, 32))).stage.accuracy is not None
    plain = cub.explain(wren)
    assert plain.stage.accuracy is not None
    assert cub.explain(wren, answers={plain.steps[0].question: None}).stage.accuracy is None
    assert cub.explain(TRUCK).stage.accuracy is None


def test_unfamiliar_pictures_keep_their_guess(cub, explainers):
    for picture in (TRUCK, DOG, Image.new("RGB", (300, 300), "grey")):
        result = cub.explain(picture).to_dict()
        assert result["familiar"] is False and len(result["steps"]) == 5
    assert explainers["cifar10"].explain(TRUCK).familiar


@pytest.mark.parametrize("name", ["cub", "cifar10", "cifar100"])
def test_one_wrong_answer_does_not_lose_the_game(explainers, name):
    explainer, wins = explainers[name], []
    card = explainer.model.card
    for target in range(0, len(card.class_ids), max(len(card.class_ids) // 20, 1)):
        answers, turn = [], explainer.play()
        while len(answers) < 40 and not turn.sure:
            answer = {"y": True, "s": None, "-": False}[card.table[target][card.questions.index(turn.question)]]
            answers.append((turn.question, not answer if len(answers) == target % 4 else answer))
            turn = explainer.play(answers)
        wins.append(turn.candidates[0].class_id == card.class_ids[target])
    assert sum(wins) >= 0.85 * len(wins)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"length": 0}, "from 1 to 20"),
        ({"length": 21}, "from 1 to 20"),
        ({"length": 2.5}, "whole number"),
        ({"method": "magic"}, "no method magic"),
        ({"method": "evidence", "classifier": "mlp"}, "no classifier mlp"),
        ({"confidence": 80}, "at most 1"),
        ({"answers": {"a read head": True}}, 'closest is "a red head"'),
        ({"answers": {"a red head": "no"}}, "True, False or None"),
    ],
)
def test_bad_arguments_are_named(cub, wren, arguments, message):
    with pytest.raises(UsageError, match=message):
        cub.explain(wren, **arguments)


def test_the_core_loads_without_the_page_or_training(wren):
    code = (
        "import sys, ipcqa_core.cli; assert 'torch' not in sys.modules\n"
        f"explainer = ipcqa_core.Explainer.load('cub'); explainer.explain({str(WREN)!r})\n"
        "heavy = {'gradio', 'open_clip', 'timm', 'openai', 'matplotlib', 'ipcqa_train', 'ipcqa_core.ui'}\n"
        "assert not heavy & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
