from dataclasses import replace

import pytest
import torch

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.history import History
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_core.queriers.answer_pursuit import AnswerPursuit, Dictionary, Selection, likeness, unsaid
from ipcqa_core.queriers.base import ask_questions

PLAIN = Selection(
    leader_share=0, projection=0, typical=0, written=0, firm=0, specific=0, further=0, denied=0, no_worth=1
)


def pursuit(yes, answers, questions=None, selection=PLAIN):
    table, whole_case = BayesTable(yes), WholeCase(torch.full((len(yes),), 0.5), torch.zeros(yes.shape[1]))
    gram = likeness(questions or [f"trait{n}" for n in range(len(yes))], yes, selection.wording_share)
    dictionary = Dictionary(table, whole_case, yes, gram, selection)
    return AnswerPursuit(dictionary, answers, whole_case.logits(table, answers), len(yes))


@pytest.fixture(params=range(5))
def drawn(request):
    torch.manual_seed(request.param)
    return 0.05 + 0.9 * torch.rand(12, 7), torch.randn(1, 12).sign()


def test_a_merit_is_the_literal_fall_in_cross_entropy(drawn):
    querier = pursuit(*drawn)
    rows, table = ask_questions(querier, drawn[1], 3), querier.dictionary.table

    def cross_entropy(history):
        return -querier.target.softmax(dim=1)[0] @ table.probabilities(history)[0, -1].log()

    allowed = [n for n in range(12) if n not in rows.questions and querier.merits()[0, n] > -100]
    for question in allowed:
        questions = torch.cat([rows.questions, torch.tensor([[question]])], dim=1)
        fall = cross_entropy(rows) - cross_entropy(History(questions, drawn[1].gather(1, questions)))
        assert torch.isclose(querier.merits()[0, question], fall.relu() - (-fall).relu().log1p(), atol=1e-5)
    assert allowed


def test_what_has_no_answer_comes_last(drawn):
    answers = drawn[1].index_fill(1, torch.tensor([1, 4, 9]), 0)
    assert set(ask_questions(pursuit(drawn[0], answers), answers, 12).questions[0, -3:].tolist()) == {1, 4, 9}


def test_what_is_unsaid_is_the_pursuits_own_projection(drawn):
    querier, left = pursuit(*drawn), []
    for question in (order := torch.randperm(12))[:, None]:
        left.append(float(querier.pursuit.remaining[0, question]))
        querier.observe(question, drawn[1][0, question])
    assert unsaid(querier.dictionary.gram, order[None])[0].tolist() == pytest.approx(left, abs=1e-3)


def test_the_projection_passes_over_a_repeat():
    questions, answers = ["a red head", "a red face", "pointed crest"], torch.ones(1, 3)
    yes = torch.tensor([[0.9, 0.2, 0.1, 0.3], [0.9, 0.2, 0.1, 0.3], [0.8, 0.2, 0.6, 0.4]])
    for projection, second in ((0, 1), (Selection().projection, 2)):
        querier = pursuit(yes, answers, questions, replace(PLAIN, projection=projection, leader_share=0.5))
        assert ask_questions(querier, answers, 2).questions[0].tolist() == [0, second]


def test_a_persons_answer_replaces_the_models_and_counts_whole(drawn):
    (yes, answers), question = drawn, torch.tensor([3])
    querier = pursuit(yes, answers)
    querier.observe(question, -answers[:, 3])
    without = pursuit(yes, answers.index_fill(1, question, 0)).target
    assert torch.allclose(
        querier.target, without + BayesTable(yes).likelihoods(question, -answers[:, 3]).log(), atol=1e-5
    )
