import math
from itertools import pairwise
from random import Random

import pytest
from samples import OWL

from ipcqa_core.methods.deciding import deciding_by_length
from ipcqa_core.methods.registry import DEFAULT_METHOD, METHODS

YES_NO = [name for name, method in METHODS.items() if method.answerer.binary]


def rows(explanation):
    return [(step.question, step.answer) for step in explanation.steps]


@pytest.mark.parametrize("method", YES_NO)
def test_a_correction_keeps_every_row(cub, wren, method):
    before = cub.explain(wren, 5, method)
    question, answer = next(row for row in rows(before) if row[1] is not None)
    after = cub.explain(wren, 5, method, answers={question: not answer})
    assert rows(after) == list((dict(rows(before)) | {question: not answer}).items())
    assert [step.question for step in after.steps if step.corrected] == [question]
    assert cub.classify(rows(after), method).confidence == pytest.approx(after.confidence, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_a_correction_never_raises_a_class_that_it_speaks_against(birds, wren, seed, monkeypatch):
    random, card, yes = Random(seed), birds.model.card, birds.model.dictionary.table.yes
    monkeypatch.setattr("ipcqa_core.methods.stages.top_guesses.__defaults__", (len(card.labels),))
    method, length, answers = random.choice([DEFAULT_METHOD, "evidence"]), random.randint(1, 8), {}
    before = birds.explain(wren, length, method)
    for _ in range(3):
        unasked = [question for question in card.questions if question not in dict(rows(before))]
        question = random.choice([step.question for step in before.steps] if random.random() < 0.6 else unasked)
        answers[question] = not dict(rows(before)).get(question, random.random() < 0.5)
        after = birds.explain(wren, length, method, answers=answers)
        old, new = ({guess.class_id: guess.confidence for guess in e.candidates} for e in (before, after))
        favour = dict(zip(card.class_ids, yes[card.questions.index(question)].tolist(), strict=True))
        likely = [name for name in old if min(old[name], new[name]) > 1e-20]
        ranked = sorted(likely, key=favour.get, reverse=not answers[question])
        gains = [math.log(new[name] / old[name]) for name in ranked]
        assert all(less <= more + 1e-3 for less, more in pairwise(gains)) and gains[0] < gains[-1]
        before = after


def test_cant_tell_says_nothing_and_is_not_asked_again(cub, wren):
    second = cub.explain(wren).steps[1].question
    steps = cub.explain(wren, 20, answers={second: None}).steps
    assert (steps[1].answer, steps[1].confidence) == (None, pytest.approx(steps[0].confidence))
    assert [step.question for step in steps].count(second) == 1


def test_an_unasked_answer_follows_the_steps_and_undoing_moves_no_other(cub, wren):
    plain = rows(cub.explain(wren))
    answers = {plain[4][0]: None, plain[1][0]: not plain[1][1], "A RED HEAD?": True}
    corrected = rows(cub.explain(wren, answers=answers))
    assert corrected == [
        plain[0],
        (plain[1][0], not plain[1][1]),
        *plain[2:4],
        (plain[4][0], None),
        ("a red head", True),
    ]
    del answers[plain[1][0]]
    assert rows(cub.explain(wren, answers=answers)) == [*plain[:2], *corrected[2:]]


def test_deciding_questions_lead_to_the_runner_up(birds):
    owl, card, answers = birds.look(OWL), birds.model.card, {}
    explanation = birds.explain(owl, 1)
    first, wanted = explanation.candidates[:2]
    assert (first.label, first.confidence) == (explanation.label, explanation.confidence)
    row = dict(zip(card.questions, card.table[card.class_ids.index(wanted.class_id)], strict=True))
    while explanation.class_id != wanted.class_id and len(answers) < 5:
        question = birds.deciding_question(explanation)
        assert question not in dict(rows(explanation))
        answers[question] = {"y": True, "s": None, "-": False}[row[question]]
        explanation = birds.explain(owl, 1, answers=answers)
    assert explanation.class_id == wanted.class_id


def test_the_page_gets_each_lengths_own_deciding_question(birds):
    owl = birds.look(OWL)
    explanation = birds.explain(owl, 20, answers={"a red head": True}, keep=[])
    own = [birds.deciding_question(explanation.at(length)) for length in range(1, 21)]
    assert deciding_by_length(birds.model, explanation, range(1, 21)) == own and len(set(own)) > 1


def test_why_not_weighs_all_the_answers_and_cites_nothing_against_the_written_table(cub, wren):
    explanation, card, odds = cub.explain(wren), cub.model.card, cub.model.written_odds
    for rival in ("Northern Cardinal", explanation.candidates[1].label):
        contrast = cub.why_not(explanation, rival)
        assert {(e.question, e.answer) for e in contrast.against} <= explanation.all_answers.items()
        assert [e.shown for e in contrast.against] == [e.question in dict(rows(explanation)) for e in contrast.against]
        assert contrast.against[0].shown and not contrast.against[-1].shown
        assert contrast.separating.question not in dict(rows(explanation))
        for entry in [*contrast.against, contrast.separating]:
            ours, theirs = odds[
                card.questions.index(entry.question), [card.labels.index(n) for n in (explanation.label, rival)]
            ]
            assert entry.verdict_share > entry.rival_share and (ours >= theirs if entry.answer else ours <= theirs)
