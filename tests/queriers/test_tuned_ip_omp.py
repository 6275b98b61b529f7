import pytest
import torch

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.base import Observation, ask_questions
from ipcqa_core.queriers.tuned_ip_omp import BELIEF_SCALE, EVIDENCE_SCALE, RIDGE, TunedQuerier


def querier_for(seed, hidden=()):
    torch.manual_seed(seed)
    yes, scores = 0.05 + 0.9 * torch.rand(12, 7), torch.randn(1, 12)
    scores[0, list(hidden)] = 0
    return TunedQuerier(
        Observation(torch.zeros(1, 1), scores, True, torch.randn(1, 7)), torch.ones(1, 12), BayesTable(yes)
    )


@pytest.mark.parametrize("seed", range(5))
def test_gains_agree_with_a_literal_projection(seed):
    querier = querier_for(seed)
    asked = ask_questions(querier, querier.answers, 3).questions[0]
    yes, posterior = querier.table.yes.double(), (EVIDENCE_SCALE * querier.evidence).softmax(dim=1)[0].double()
    mean = yes @ posterior
    gram = (yes - mean[:, None]) * posterior @ (yes - mean[:, None]).T
    gram.diagonal().copy_(mean * (1 - mean) + RIDGE)
    correlations = yes @ (BELIEF_SCALE * querier.logits).softmax(dim=1)[0].double() - mean
    projection = gram[:, asked] @ gram[asked][:, asked].inverse()
    expected = (correlations - projection @ correlations[asked]) / (gram - projection @ gram[asked]).diagonal().sqrt()
    unasked = ~torch.isin(torch.arange(12), asked)
    assert torch.allclose(querier.gains()[0, unasked].double(), expected[unasked], atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_what_is_out_of_view_comes_last(seed):
    querier = querier_for(seed, hidden=(1, 4, 9))
    assert set(ask_questions(querier, querier.answers, 12).questions[0, -3:].tolist()) == {1, 4, 9}
