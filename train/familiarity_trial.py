"""How often are birds of unknown species, and non-birds, flagged? `python -m ipcqa_train.familiarity_trial DIR`

Each fifth of CUB's species in turn is held out of a trial training. DIR holds the embedding files.
"""

import sys
from collections import defaultdict
from pathlib import Path

import torch

from ipcqa_core.explainer import Explainer
from ipcqa_train.data.sources import embedding_file
from ipcqa_train.data.splits import Split
from ipcqa_train.evaluate.measures import share
from ipcqa_train.fit.model import Fitting, Folded

GROUPS = 5


def main(folder: Path) -> None:
    shipped = Explainer.load("cub")
    card = shipped.model.card
    train, test = (embedding_file(folder, "cub", side, shipped.backbone) for side in ("train", "test"))
    groups = torch.randperm(len(card.labels), generator=torch.Generator().manual_seed(0)) % GROUPS
    flagged = defaultdict(list)
    for group in range(GROUPS):
        known = groups != group
        labels = [label for label, kept in zip(card.labels, known, strict=True) if kept]
        rows, tested_known = known[train.labels], known[test.labels]
        trial = Split(labels, train.features.rows(rows), (known.cumsum(dim=0) - 1)[train.labels[rows]])
        fitting = Fitting("trial", card.model_copy(update={"labels": labels}))
        recogniser, _ = fitting.fit_recogniser(Folded.of(trial))
        odd, distance = ~recogniser.familiar(test.embeddings), recogniser.distance(test.embeddings)
        limit = distance[tested_known].quantile(1 - share(odd[tested_known]))
        flagged["Known species"].append(odd[tested_known])
        flagged["Held-out species"].append(odd[~tested_known])
        flagged["Held-out species, by distance alone at the same rate on known ones"].append(
            distance[~tested_known] > limit
        )
    things = embedding_file(folder, "cifar100", "test", shipped.backbone).embeddings  # no class of it is a bird
    flagged["CIFAR-100 pictures, shipped model"].append(~shipped.model.weights.recogniser.familiar(things))
    for title, marks in flagged.items():
        print(f"{title}: {share(torch.cat(marks)):.1%} flagged")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
