import pytest
import torch

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.information import InformationQuerier


@pytest.mark.parametrize("seed", range(3))
def test_information_querier_ranks_by_mutual_information(seed):
    torch.manual_seed(seed)
    table = BayesTable(torch.rand(12, 5) * 0.9 + 0.05)
    querier = InformationQuerier(1, table)
    querier.observe(torch.tensor([3]), torch.tensor([-1.0]))
    posterior = (1 - table.yes[3]) / (1 - table.yes[3]).sum()
    joint = torch.stack([table.yes, 1 - table.yes], dim=1) * posterior  # question, answer, class
    information = (joint * (joint / joint.sum(dim=2, keepdim=True) / posterior).log()).sum(dim=(1, 2))
    assert torch.allclose(querier.merits()[0], information, atol=1e-5)
