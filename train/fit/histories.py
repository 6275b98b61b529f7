"""The question-answer histories that a classifier learns from: the querier's own, and those users cause."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import SKIPPED, History
from ipcqa_core.methods.loop import ask
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.pursuit import CHUNK
from ipcqa_core.vision.focus import Features
from ipcqa_train.fit.samples import Samples

MOST, PER_PICTURE = 80_000, 30
CORRECTED_SHARE, BORROWED_SHARE = 0.25, 0.2
SKIP_RATE, NOTICE_RATE = 0.08, 0.7
EMBEDDING_NOISE = 0.5


@dataclass(frozen=True)
class Examples:
    history: History
    labels: Tensor
    codes: Tensor | None = None  # (N, T, T): for SparseCode, whose answers change with the length

    @staticmethod
    def joined(groups: "list[Examples]") -> "Examples":
        return Examples(History.joined([g.history for g in groups]), torch.cat([g.labels for g in groups]))

    @staticmethod
    def collected(groups: "Iterator[Examples]", count: int, length: int) -> "Examples":
        """Copied into place one by one. Kept in a list, small groups pin the heap: a gigabyte for 80,000 rows."""
        history = History(torch.empty(count, length, dtype=torch.long), torch.empty(count, length))
        labels, codes = torch.empty(count, dtype=torch.long), None
        rows = slice(0, 0)
        for group in groups:
            rows = slice(rows.stop, rows.stop + len(group.labels))
            history.questions[rows], history.values[rows] = group.history.questions, group.history.values
            labels[rows] = group.labels
            if group.codes is not None:
                codes = torch.empty(count, length, length) if codes is None else codes
                codes[rows] = group.codes
        assert rows.stop == count
        return Examples(history, labels, codes)

    def draw(self, count: int) -> tuple[History, Tensor]:
        """Cut to random lengths, short ones more often: they matter most, and are the hardest."""
        rows = torch.randint(len(self.labels), (count,))
        lengths = (torch.rand(count) ** 1.5 * self.history.values.shape[1]).long() + 1
        history = self.history.rows(rows)
        if self.codes is not None:
            history = History(history.questions, self.codes[rows, lengths - 1])
        return cut(history, lengths), self.labels[rows]


def cut(history: History, lengths: Tensor) -> History:
    return History(history.questions, history.values * (torch.arange(history.values.shape[1]) < lengths[:, None]))


def examples_for(model: Model, method: Method, pictures: Samples, most: int = MOST) -> Examples:
    chunks, length = min(most, PER_PICTURE * len(pictures)) // CHUNK + 1, method.max_length(model)
    if not method.answerer.binary:
        noisy = (_noisy(model, method, pictures.draw(CHUNK)) for _ in range(chunks))
        return Examples.collected(
            noisy,
            chunks * CHUNK,
            length,
        )
    borrowed, corrected_chunks = round(CHUNK * BORROWED_SHARE), int(chunks * CORRECTED_SHARE) + 1

    def groups() -> Iterator[Examples]:
        for _ in range(chunks):
            drawn = pictures.draw_varied(CHUNK)
            own = ask(model, method, drawn.seen)
            yield Examples(own, drawn.labels)
            yield _borrowed(own, pictures.draw(borrowed))
        for _ in range(corrected_chunks):
            yield _corrected(model, method, pictures.draw_varied(CHUNK))

    return Examples.collected(groups(), chunks * (CHUNK + borrowed) + corrected_chunks * CHUNK, length)


def _noisy(model: Model, method: Method, drawn: Samples) -> Examples:
    """Continuous answers cannot be corrected. Noise on the embedding stands in for more pictures."""
    space = method.answerer.space(model)
    spread = EMBEDDING_NOISE * space.covariance.diagonal().mean().sqrt()
    embeddings = drawn.seen.embeddings + spread * torch.rand(len(drawn), 1) * torch.randn(len(drawn), len(space.mean))
    seen = replace(
        drawn.seen, embeddings=embeddings, scores=method.answerer.scores(model.weights, Features(embeddings))
    )
    history = ask(model, method, seen)
    return Examples(history, drawn.labels, method.answerer.revised_values(model, seen, history))


def _corrected(model: Model, method: Method, drawn: Samples) -> Examples:
    """A person who knows the class overrules some answers and skips others. Half the pictures mislead."""
    plausible = torch.multinomial((drawn.seen.belief / 2).softmax(dim=1), 1)[:, 0]
    truth = torch.where(torch.rand(len(drawn)) < 0.5, plausible, drawn.labels)
    odds = method.answerer.written_odds(model)
    return Examples(ask(model, method, drawn.seen, overrule=partial(_person, odds.T[truth])), truth)


def _person(odds: Tensor, step: int, question: Tensor, value: Tensor) -> Tensor:
    contradicted = (odds.gather(1, question[:, None])[:, 0] - 0.5) * value < 0
    value = torch.where(contradicted & (torch.rand(len(value)) < NOTICE_RATE), -value, value)
    return torch.where(torch.rand(len(value)) < SKIP_RATE, SKIPPED, value)


def _borrowed(own: History, others: Samples) -> Examples:
    """One picture's questions, answered for another. Here only the answers tell the class."""
    questions = own.questions[: len(others)]
    return Examples(History(questions, others.seen.answers.gather(1, questions)), others.labels)
