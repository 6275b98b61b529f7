"""From embedded training pictures and a question table to a whole model."""

import hashlib
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace, prompts
from ipcqa_core.errors import DataError
from ipcqa_core.methods.answering import ALL_ATTRIBUTES, ATTRIBUTES, OWN_QA, PAPER_QA, Answerer
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.card import Card, MethodRecord
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import Weights, required
from ipcqa_core.queriers.base import Observation
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.backbone import shared_backbone
from ipcqa_core.vision.locator import Locator
from ipcqa_core.vision.recogniser import NAME_PROMPTS, Recogniser
from ipcqa_core.vision.regions import Regions
from ipcqa_train.data.attributes import Attributes
from ipcqa_train.data.splits import Split
from ipcqa_train.data.swaps import Swaps
from ipcqa_train.fit.answerer import fit_answerer
from ipcqa_train.fit.bayes import Tally
from ipcqa_train.fit.folds import FOLDS, stratified_folds
from ipcqa_train.fit.methods import fit_method
from ipcqa_train.fit.own_answers import OwnAnswers
from ipcqa_train.fit.recogniser import fit_probe, fit_recogniser, outsider_words, true_outsiders
from ipcqa_train.fit.samples import Samples, SampleSplit
from ipcqa_train.fit.supervised import fit_predictor

VALIDATION_PICTURES = 4000  # at most; and at most a fold, or a sixth of a larger set


@dataclass(frozen=True)
class Folded:
    split: Split
    folds: Tensor  # (N,)
    held_out: Tensor  # (N,): for validation

    @classmethod
    def of(cls, split: Split) -> Self:
        share = max(6 if len(split) > 1000 else FOLDS, len(split) // VALIDATION_PICTURES)
        share = min(share, max(int(split.labels.bincount().min()), FOLDS))
        return cls(split, stratified_folds(split.labels, FOLDS), stratified_folds(split.labels, share) == 0)

    def samples(self, scores: Tensor, binary: bool, belief: Tensor) -> SampleSplit:
        samples = Samples(Observation(self.split.embeddings, scores, binary, belief), self.split.labels)
        return SampleSplit(samples.rows(~self.held_out), samples.rows(self.held_out))


class Fitting:
    """Each stage has a seed of its own, so a method comes out the same whichever others are fitted."""

    def __init__(self, name: str, card: Card, attributes: Attributes | None = None) -> None:
        self.name, self.card, self.attributes = name, card, attributes
        self.backbone = shared_backbone(card.backbone)
        self.seconds: dict[str, float] = {}
        self.samples: dict[Answerer, SampleSplit] = {}  # with out-of-fold answers
        self.checkpoints: list[Path] = []

    def fit(
        self,
        methods: Sequence[Method],
        train: Split,
        looked: Split | None,
        locator: Locator | None,
        swaps: Swaps | None = None,
    ) -> Model:
        """`train` serves what reads CLIP alone. `looked` has the subjects' regions, and may be a part of it."""
        with self.stage("split"):
            data, ours = Folded.of(train), looked and Folded.of(looked)
        recogniser, belief = self.fit_recogniser(data)
        model = Model(
            self.name, self.card, Weights({"space": self._space(self.card.questions, train), "recogniser": recogniser})
        )
        if ours and locator:
            model = self.with_own_answerer(model.with_weights({"locator": locator}), ours, swaps)
        if not ours or any(method.answerer is PAPER_QA for method in methods):
            model = self._with_paper_answerer(model, data, belief)
        if self.attributes:
            model = self._with_attributes(model, self.attributes, data, belief)
        for method in methods:
            samples = self.samples.get(answerer := method.answerer) or data.samples(
                answerer.scores(model.weights, train.features), answerer.binary, belief
            )
            model = self.with_method(model, method, samples)
        self.card.shared_seconds = {k: round(v, 1) for k, v in self.seconds.items() if k not in self.card.methods}
        return model

    def with_method(self, model: Model, method: Method, samples: SampleSplit) -> Model:
        self.card.methods[method.name] = record = MethodRecord(classifiers=list(method.classifiers), training_seconds=0)
        with self.stage(method.name):
            model = fit_method(model, method, samples, self._checkpoint(method, samples))
        record.training_seconds = round(self.seconds[method.name], 1)
        return model

    def forget_checkpoints(self) -> None:
        for path in self.checkpoints:
            path.unlink(missing_ok=True)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(zlib.crc32(f"{self.card.seed} {name}".encode()))
            yield
        if name != "split":
            self.seconds[name] = time.perf_counter() - start
            say(f"Fitted {name} in {self.seconds[name]:.0f} s.")

    def _mean_embeddings(self, texts: Sequence[str], wordings: Callable[[str], Sequence[str]]) -> Tensor:
        embedded = self.backbone.embed_texts([wording for text in texts for wording in wordings(text)])
        return F.normalize(embedded.unflatten(0, (len(texts), -1)).sum(dim=1))

    def _space(self, questions: Sequence[str], train: Split) -> ClipSpace:
        phrases = self._mean_embeddings(questions, lambda trait: prompts(trait, self.card.subject))
        embeddings = train.embeddings
        return ClipSpace(self.backbone.embed_texts(questions), phrases, embeddings.mean(dim=0), embeddings.T.cov())

    def _names(self, names: Sequence[str]) -> Tensor:
        return self._mean_embeddings(names, lambda name: [prompt.format(name) for prompt in NAME_PROMPTS])

    def fit_recogniser(self, data: Folded) -> tuple[Recogniser, Tensor]:
        """Also returns the out-of-fold belief."""
        card, train = self.card, data.split
        with self.stage("recogniser"):
            things, birds = outsider_words(card)
            names, others = self._names([*card.labels, *things, *birds]).tensor_split([len(card.labels)])
            kept = true_outsiders(train.embeddings, train.labels, names, others).tolist()
            card.outsiders = [things[index] for index in kept if index < len(things)]
            card.other_birds = [birds[index - len(things)] for index in kept if index >= len(things)]
            recogniser, belief = fit_recogniser(train.embeddings, train.labels, data.folds, names.clone(), others[kept])
        guessed = (recogniser.zero_shot(train.embeddings).argmax(dim=1) == train.labels).float().mean()
        if card.data_set and len(train) > 500 and guessed < 0.1 + 1.5 / len(card.labels):
            raise DataError(
                f"These embeddings do not match their class names: they were not made with {card.backbone}."
            )
        return recogniser, belief

    def with_own_answerer(self, model: Model, data: Folded, swaps: Swaps | None) -> Model:
        features, labels = data.split.features, data.split.labels
        with self.stage("probe"):
            probe, belief = fit_probe(features, labels, data.folds)
        with self.stage("answerer"):
            files, scores = OwnAnswers(
                self.card,
                required(features.regions, Regions),
                labels,
                model.weights.space.salience(features.embeddings),
                swaps,
            ).fit(data.folds)
        self.samples[OWN_QA] = data.samples(scores, True, belief)
        return model.with_weights({"probe": probe, **files})

    def _with_paper_answerer(self, model: Model, data: Folded, belief: Tensor) -> Model:
        train, odds = data.split, model.written_odds
        with self.stage("paper-answerer"):
            answerer, logits = fit_answerer(train.embeddings, train.labels, data.folds, odds, model.weights.space)
        self.samples[PAPER_QA] = data.samples(logits, True, belief)
        table = Tally.of(logits, train.labels, soft=True).table(odds)
        return model.with_weights({"paper.answerer": answerer, "paper.table": table})

    def _with_attributes(self, model: Model, attributes: Attributes, data: Folded, belief: Tensor) -> Model:
        train, self.card.attributes = data.split, attributes.questions
        with self.stage("attribute-predictor"):
            predictor, logits = fit_predictor(
                train.embeddings, attributes.present.T[train.labels], data.folds, model.weights.space
            )
        self.samples[ATTRIBUTES] = data.samples(logits, True, belief)
        self.samples[ALL_ATTRIBUTES] = data.samples(logits.sigmoid(), False, belief)
        table = Tally.of(logits, train.labels, soft=True).table(attributes.present.float())
        space = self._space(attributes.questions, train)
        return model.with_weights(
            {"attributes.answerer": predictor, "attributes.table": table, "attributes.space": space}
        )

    def _checkpoint(self, method: Method, samples: SampleSplit) -> Path:
        """Named after all that it depends on, so that another run can never pick it up by mistake."""
        digest = hashlib.sha256(f"{method.name} {self.card.seed}".encode())
        for tensor in (samples.fitting.seen.scores, samples.fitting.labels):
            digest.update(tensor.numpy().tobytes())
        self.checkpoints.append(cache_folder("checkpoints") / f"{digest.hexdigest()[:24]}.pt")
        return self.checkpoints[-1]
