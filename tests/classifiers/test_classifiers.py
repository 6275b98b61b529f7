import pytest
import torch

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.history import Encoding, History
from ipcqa_core.classifiers.networks import Mlp


@pytest.fixture(params=range(3))
def table(request):
    torch.manual_seed(request.param)
    return BayesTable(torch.rand(12, 5) * 0.9 + 0.05)


def test_the_table_is_bayes_rule_and_a_skipped_question_says_nothing(table):
    history = History(torch.tensor([[0, 4, 7]]), torch.tensor([[1.0, 0.0, -1.0]]))
    product = table.yes[0] * (1 - table.yes[7])
    probabilities = table.probabilities(history)[0]
    assert torch.allclose(probabilities[2], product / product.sum(), atol=1e-6)
    assert torch.allclose(probabilities[0], probabilities[1], atol=1e-6)


@pytest.mark.parametrize("encoding", Encoding)
def test_training_and_playing_compute_the_same_logits_in_any_order(encoding):
    torch.manual_seed(0)
    network = Mlp(encoding, 12, 5)
    history = History(torch.rand(8, 12).argsort()[:, :6], torch.randn(8, 6) * (torch.rand(8, 6) > 0.2))
    backwards = History(history.questions.flip(1), history.values.flip(1))
    assert torch.allclose(network(history)[:, -1], network.head(network.summed(backwards)), atol=1e-5)
