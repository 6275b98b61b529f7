import torch
from samples import OWL, WREN

from ipcqa_train.benchmarks.precision import compare


def test_the_precision_benchmark_counts_a_lost_picture(cub):
    exact = torch.cat([cub.look(path).embedding for path in (WREN, OWL)])
    labels = torch.tensor([cub.model.card.class_ids.index(name) for name in ("087.Mallard", "101.White_Pelican")])

    def lost(fast):
        return next(f.value for f in compare(cub.model, fast, exact, labels) if f.work.startswith("Lost at 10"))

    assert lost(exact) == 0
    assert lost(exact[[0, 0]]) == 50


def test_the_precision_benchmark_refuses_other_classes(ipcqa, own_pictures):
    status, _, message = ipcqa("benchmark", "--only", "precision", "--pictures", own_pictures)
    assert status == 1 and "needs CUB's class folders" in message
