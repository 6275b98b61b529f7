"""From embedded training pictures and a question table to a whole model."""

import hashlib
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import OUTSIDERS
from ipcqa_core.answerers import ClipSpace, prompts
from ipcqa_core.backbone import shared_backbone
from ipcqa_core.cache import cache_folder
from ipcqa_core.card import Card, MethodRecord
from ipcqa_core.errors import DataError
from ipcqa_core.interview import Reading
from ipcqa_core.methods import ATTRIBUTES, CONCEPT_QA, PAPER_QA, Answerer, Method
from ipcqa_core.model import Model
from ipcqa_core.recogniser import NAME_PROMPTS, Recogniser
from ipcqa_core.terminal import say
from ipcqa_train import fit_answerer
from ipcqa_train.attributes import Attributes
from ipcqa_train.fit_methods import fit_method
from ipcqa_train.fit_recogniser import fit_recogniser, true_outsiders
from ipcqa_train.fit_supervised import fit_predictor
from ipcqa_train.fit_table import fit_guide, fit_table
from ipcqa_train.folds import FOLDS, stratified_folds
from ipcqa_train.lesson import Lesson, Pictures
from ipcqa_train.splits import Split

VALIDATION_PICTURES = 4000  # at most; and at most a fold, or a sixth of a larger set


class Fitting:
    """Each stage has a seed of its own, so a method comes out the same whichever others are fitted."""

    def __init__(
        self, name: str, card: Card, train: Split, outsiders: Sequence[str], attributes: Attributes | None
    ) -> None:
        self.model, self.train, self.outsiders, self.attributes = Model(name, card), train, outsiders, attributes
        self.backbone = shared_backbone(card.backbone)
        self.seconds: dict[str, float] = {}
        self.scores: dict[Answerer, Tensor] = {}  # answerer -> out-of-fold scores, (N, Q)
        self.checkpoints: list[Path] = []
        with self._stage("split"):
            self.folds = stratified_folds(train.labels, FOLDS)
            share = max(6 if len(train) > 1000 else FOLDS, len(train) // VALIDATION_PICTURES)
            self.held_out = stratified_folds(train.labels, share) == 0

    def fit(self, methods: Sequence[Method]) -> Model:
        self._fit_shared()
        for method in methods:
            lesson = self._lesson(method)
            with self._stage(method.name):
                fit_method(self.model, method, lesson, self._checkpoint(method, lesson))
            self.model.card.methods[method.name] = MethodRecord(training_seconds=round(self.seconds[method.name], 1))
        self.model.card.shared_seconds = {
            k: round(v, 1) for k, v in self.seconds.items() if k not in self.model.card.methods
        }
        return self.model

    def forget_checkpoints(self) -> None:
        for path in self.checkpoints:
            path.unlink(missing_ok=True)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(zlib.crc32(f"{self.model.card.seed} {name}".encode()))
            yield
        if name != "split":
            self.seconds[name] = time.perf_counter() - start
            say(f"Fitted {name} in {self.seconds[name]:.0f} s.")

    def _mean_embeddings(self, texts: Sequence[str], wordings: Callable[[str], Sequence[str]]) -> Tensor:
        embedded = self.backbone.embed_texts([wording for text in texts for wording in wordings(text)])
        return F.normalize(embedded.unflatten(0, (len(texts), -1)).sum(dim=1))

    def _space(self, questions: Sequence[str]) -> ClipSpace:
        phrases = self._mean_embeddings(questions, lambda trait: prompts(trait, self.model.card.subject))
        embeddings = self.train.embeddings
        return ClipSpace(self.backbone.embed_texts(questions), phrases, embeddings.mean(dim=0), embeddings.T.cov())

    def fit_recogniser(self) -> Recogniser:
        model, card, train = self.model, self.model.card, self.train
        with self._stage("recogniser"):
            words = [
                line for name in self.outsiders for line in (OUTSIDERS / f"{name}.txt").read_text("utf-8").splitlines()
            ]
            names = self._mean_embeddings([*card.labels, *words], lambda name: [p.format(name) for p in NAME_PROMPTS])
            names, others = names.split([len(card.labels), len(words)])
            kept = true_outsiders(train.embeddings, train.labels, names, others)
            card.outsiders = [words[index] for index in kept.tolist()]
            recogniser, self.belief = fit_recogniser(
                train.embeddings, train.labels, self.folds, names.clone(), others[kept]
            )
            model.parts["recogniser"] = recogniser
        return recogniser

    def _fit_shared(self) -> None:
        model, card, train = self.model, self.model.card, self.train
        recogniser = self.fit_recogniser()
        guessed = (recogniser.zero_shot(train.embeddings).argmax(dim=1) == train.labels).float().mean()
        if card.data_set and len(train) > 500 and guessed < 0.1 + 1.5 / len(card.labels):
            raise DataError(
                f"These embeddings do not match their class names: they were not made with {card.backbone}."
            )
        with self._stage("answerer"):
            model.parts["space"] = self.space = self._space(card.questions)
            self._fit_answerer("answerer", CONCEPT_QA, fit_answerer.TUNED)
            model.parts["table"] = fit_table(self.scores[CONCEPT_QA], train.labels, model.written_odds)
            model.parts["guide"] = fit_guide(self.scores[CONCEPT_QA])

    def _fit_answerer(self, part: str, answerer: Answerer, recipe: fit_answerer.Recipe) -> None:
        self.model.parts[part], self.scores[answerer] = fit_answerer.fit_answerer(
            recipe, self.train.embeddings, self.train.labels, self.folds, self.model.written_odds, self.space
        )

    def _fit_attributes(self, attributes: Attributes) -> None:
        parts, train = self.model.parts, self.train
        self.model.card.attributes = attributes.questions
        parts["attribute-space"] = self._space(attributes.questions)
        targets = attributes.present.T[train.labels]
        parts["attribute-predictor"], logits = fit_predictor(train.embeddings, targets, self.folds, self.space)
        parts["attribute-table"] = fit_table(logits, train.labels, attributes.present.float())
        self.scores[ATTRIBUTES] = logits

    def _lesson(self, method: Method) -> Lesson:
        answerer = method.answerer
        if answerer is PAPER_QA and answerer not in self.scores:
            with self._stage("paper-answerer"):
                self._fit_answerer("paper-answerer", PAPER_QA, fit_answerer.PAPER)
        if answerer.supervised and ATTRIBUTES not in self.scores and self.attributes:
            with self._stage("attribute-predictor"):
                self._fit_attributes(self.attributes)
        if answerer.binary:
            scores = self.scores[answerer]
        elif answerer.supervised:
            scores = self.scores[ATTRIBUTES].sigmoid()
        else:
            scores = answerer.scores(self.model, self.train.embeddings)
        reading = Reading(self.train.embeddings, scores, answerer.binary, self.belief, torch.zeros(len(scores)))
        pictures = Pictures(reading, self.train.labels)
        return Lesson(pictures.rows(~self.held_out), pictures.rows(self.held_out))

    def _checkpoint(self, method: Method, lesson: Lesson) -> Path:
        """Named after all that it depends on, so that another run can never pick it up by mistake."""
        digest = hashlib.sha256(f"{method.name} {self.model.card.seed}".encode())
        for tensor in (lesson.fitting.reading.scores, lesson.fitting.labels):
            digest.update(tensor.numpy().tobytes())
        self.checkpoints.append(cache_folder("checkpoints") / f"{digest.hexdigest()[:24]}.pt")
        return self.checkpoints[-1]
