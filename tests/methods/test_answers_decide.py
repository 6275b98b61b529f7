"""The default method sees nothing of the picture but its answers, and its rows read as reasons."""

from dataclasses import replace
from itertools import pairwise

import pytest
from samples import KINGFISHER

from ipcqa_core import Explainer
from ipcqa_core.errors import UsageError
from ipcqa_core.gallery import gallery
from ipcqa_core.render.wording import remarks
from ipcqa_core.vision.probe import Probe


@pytest.fixture(scope="module")
def shown(explainers):
    return [(explainers[entry.model], explainers[entry.model].explain(entry.path, 12)) for entry in gallery()]


def test_the_answers_alone_give_the_rows_and_the_verdict(shown):
    for explainer, explanation in shown:
        answers = explanation.all_answers
        assert list(answers) == explainer.model.card.questions and {True, False} <= set(answers.values())
        for length in (1, 5, 12):
            questions, short = explainer.select(answers, length), explanation.at(length)
            assert questions == [step.question for step in short.steps]
            verdict = explainer.classify((question, answers[question]) for question in questions)
            assert (verdict.class_id, verdict.confidence) == (short.class_id, pytest.approx(short.confidence, abs=1e-4))


def test_a_probe_that_lies_changes_the_second_opinion_and_evidence_but_no_row(birds, kingfisher_sight):
    probe, mallard = birds.model.weights.of("probe", Probe), birds.model.card.labels.index("Mallard")
    bias = probe.bias.clone()
    bias[mallard] = 1000
    liar = Explainer(birds.model.with_weights({"probe": replace(probe, bias=bias)}))
    honest, misled = birds.explain(kingfisher_sight), liar.explain(kingfisher_sight)
    assert (misled.steps, misled.whole_case) == (honest.steps, honest.whole_case)
    assert honest.second_opinion is None and misled.to_dict()["second_opinion"]["label"] == "Mallard"
    assert "says Mallard" in remarks(misled, misled.stage) and "Second opinion" not in remarks(honest, honest.stage)
    assert liar.explain(kingfisher_sight, method="evidence").label != honest.label


@pytest.fixture(scope="module")
def kingfisher_sight(birds):
    return birds.look(KINGFISHER)


def test_a_weight_is_the_same_at_every_length_and_only_dissent_lowers_the_confidence(shown):
    for explainer, explanation in shown:
        card, yes = explainer.model.card, explainer.model.dictionary.table.yes
        assert [s.weight for s in explanation.at(8).steps] == pytest.approx([s.weight for s in explanation.steps[:8]])
        for before, step in pairwise(explanation.steps):
            if before.class_id == step.class_id == explanation.class_id:
                assert step.dissent or step.confidence > before.confidence - 0.015
        for step in explanation.steps:
            chance = yes[card.questions.index(step.question), card.class_ids.index(explanation.class_id)]
            assert 0.01 <= step.weight <= 100 and not (step.dissent and (chance > 0.5) == step.answer)


def test_it_says_when_nothing_telling_is_left(shown):
    explanation = next(explanation for _, explanation in shown if explanation.model == "cifar10").at(20)
    spare = [step.spare for step in explanation.steps]
    assert spare == sorted(spare) and not spare[0] and spare[-1]
    assert f"Nothing telling is left after row {spare.index(True)}." in remarks(explanation, explanation.stage)


def test_a_correction_enters_all_answers_and_the_whole_case(birds, kingfisher_sight):
    before = birds.explain(kingfisher_sight)
    answers = {step.question: not step.answer for step in before.steps}
    after = birds.explain(kingfisher_sight, answers=answers)
    assert after.all_answers == before.all_answers | answers and after.whole_case != before.whole_case


def test_no_single_answer_swings_a_likely_verdict_to_a_sure_other_one(shown):
    for explainer, explanation in shown:
        stage = min(explanation.stages, key=lambda stage: abs(stage.guesses[0].confidence - 0.87))
        rows = {step.question: step.answer for step in stage.steps}
        question = explainer.deciding_question(explanation.at(len(rows)))
        for answer in (True, False):
            after = explainer.classify((rows | {question: answer}).items())
            assert after.class_id == stage.guesses[0].class_id or after.confidence < 0.99


def test_select_takes_any_spelling_and_names_what_is_wrong(cub):
    assert cub.select({"A RED HEAD?": True, "a pointed crest": True}, 2) in (
        ["a red head", "a pointed crest"],
        ["a pointed crest", "a red head"],
    )
    for arguments, cause in [
        (({"a read head": True},), "closest"),
        (({}, 21), "1 to 20"),
        (({"a red head": 1},), "True"),
    ]:
        with pytest.raises(UsageError, match=cause):
            cub.select(*arguments)
