import torch
from samples import OWL

from ipcqa_train.benchmarks.precision import compare
from ipcqa_train.data.encoding import collected


def test_the_precision_benchmark_counts_a_lost_picture(cub, wren):
    exact = collected([cub.focus(wren).features, cub.focus(cub.look(OWL)).features], 2)
    labels = torch.tensor([cub.model.card.labels.index("Rock Wren")] * 2)

    def lost(fast):
        return next(f.value for f in compare(cub.model, fast, exact, labels) if f.work.startswith("Lost at 10"))

    assert lost(exact) == 0
    assert lost(exact.rows(torch.tensor([1, 1]))) == 50


def test_the_precision_benchmark_refuses_other_classes(ipcqa, own_pictures):
    status, _, message = ipcqa("benchmark", "--only", "precision", "--pictures", own_pictures)
    assert status == 1 and "needs CUB's class folders" in message
