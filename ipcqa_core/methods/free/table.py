"""The questions of a model's table, read in the same way as typed ones."""

from collections.abc import Collection
from functools import cached_property, lru_cache

from ipcqa_core.methods.answering import main_answerer
from ipcqa_core.methods.free.reading import Reading, read
from ipcqa_core.methods.loop import ask
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import words
from ipcqa_core.vision.focus import Features


@lru_cache(maxsize=32)
def _readings(questions: tuple[str, ...], names: frozenset[str]) -> list[Reading]:
    return [read(question, names) for question in questions]


class Table:
    """One picture's answers, as the method's rows would show them."""

    def __init__(self, model: Model, method: Method, features: Features, names: frozenset[str]) -> None:
        self._model, self._method, self._features = model, method, features
        self.answerer = method.answerer if method.answerer.binary else main_answerer(model.weights)
        self.questions = self.answerer.questions(model)
        self.readings = _readings(tuple(self.questions), names)
        self.scores: list[float] = self.answerer.scores(model.weights, features)[0].tolist()

    def match(self, key: frozenset[str], text: str) -> int | None:
        """Of questions that mean the same, such as "a rusty back" and "a brown back", the nearest in words."""
        typed = set(words(text))

        def nearness(n: int) -> tuple[int, int, float]:
            own = set(words(self.questions[n])) - {"a", "an"}
            return len(own & typed), -len(own - typed), self.scores[n]

        return max(
            (n for n, reading in enumerate(self.readings) if key and reading.key == key), key=nearness, default=None
        )

    def narrower(self, key: Collection[str]) -> list[float]:
        """The answers to questions that say this and more: "a long, thin bill" for "a long bill"."""
        return [
            score
            for reading, score in zip(self.readings, self.scores, strict=True)
            if score and not (reading.denied or reading.either) and any(c.key.issuperset(key) for c in reading.claims)
        ]

    @cached_property
    def shown(self) -> list[int]:
        """The questions that an explanation of any length has as rows."""
        if self.answerer is not self._method.answerer:
            return []
        return ask(self._model, self._method, self._method.observe(self._model, self._features)).questions[0].tolist()
