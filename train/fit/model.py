"""From embedded training pictures and a question table to a whole model."""

import hashlib
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import OUTSIDERS
from ipcqa_core.answerers.clip_space import ClipSpace, prompts
from ipcqa_core.errors import DataError
from ipcqa_core.methods.answering import ALL_ATTRIBUTES, ATTRIBUTES, CONCEPT_QA, PAPER_QA, Answerer
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.card import Card, MethodRecord
from ipcqa_core.models.model import Model, written_odds
from ipcqa_core.models.weights import Weights
from ipcqa_core.queriers.base import Observation
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.backbone import shared_backbone
from ipcqa_core.vision.recogniser import NAME_PROMPTS, Recogniser
from ipcqa_train.data.attributes import Attributes
from ipcqa_train.data.splits import Split
from ipcqa_train.fit.answerer import PAPER, TUNED, fit_answerer
from ipcqa_train.fit.bayes import fit_answer_statistics, fit_bayes_table
from ipcqa_train.fit.folds import FOLDS, stratified_folds
from ipcqa_train.fit.methods import fit_method
from ipcqa_train.fit.recogniser import fit_recogniser, true_outsiders
from ipcqa_train.fit.samples import Samples, SampleSplit
from ipcqa_train.fit.supervised import fit_predictor

VALIDATION_PICTURES = 4000  # at most; and at most a fold, or a sixth of a larger set


class Fitting:
    """Each stage has a seed of its own, so a method comes out the same whichever others are fitted."""

    def __init__(
        self, name: str, card: Card, train: Split, outsiders: Sequence[str], attributes: Attributes | None
    ) -> None:
        self.name, self.card, self.train, self.outsiders, self.attributes = name, card, train, outsiders, attributes
        self.backbone = shared_backbone(card.backbone)
        self.seconds: dict[str, float] = {}
        self.scores: dict[Answerer, Tensor] = {}  # answerer -> out-of-fold scores, (N, Q)
        self.checkpoints: list[Path] = []
        with self._stage("split"):
            self.folds = stratified_folds(train.labels, FOLDS)
            share = max(6 if len(train) > 1000 else FOLDS, len(train) // VALIDATION_PICTURES)
            share = min(share, int(train.labels.bincount().min()))
            self.held_out = stratified_folds(train.labels, share) == 0

    def fit(self, methods: Sequence[Method]) -> Model:
        model = Model(self.name, self.card, self._fit_shared())
        for method in methods:
            model = replace(model, weights=self._with_answerer(model.weights, method.answerer))
            samples = self._samples(model.weights, method.answerer)
            with self._stage(method.name):
                model = fit_method(model, method, samples, self._checkpoint(method, samples))
            self.card.methods[method.name] = MethodRecord(training_seconds=round(self.seconds[method.name], 1))
        self.card.shared_seconds = {k: round(v, 1) for k, v in self.seconds.items() if k not in self.card.methods}
        return model

    def forget_checkpoints(self) -> None:
        for path in self.checkpoints:
            path.unlink(missing_ok=True)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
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

    def _space(self, questions: Sequence[str]) -> ClipSpace:
        phrases = self._mean_embeddings(questions, lambda trait: prompts(trait, self.card.subject))
        embeddings = self.train.embeddings
        return ClipSpace(self.backbone.embed_texts(questions), phrases, embeddings.mean(dim=0), embeddings.T.cov())

    def fit_recogniser(self) -> Recogniser:
        card, train = self.card, self.train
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
        return recogniser

    def _fit_shared(self) -> Weights:
        card, train = self.card, self.train
        recogniser = self.fit_recogniser()
        guessed = (recogniser.zero_shot(train.embeddings).argmax(dim=1) == train.labels).float().mean()
        if card.data_set and len(train) > 500 and guessed < 0.1 + 1.5 / len(card.labels):
            raise DataError(
                f"These embeddings do not match their class names: they were not made with {card.backbone}."
            )
        with self._stage("answerer"):
            space, odds = self._space(card.questions), written_odds(card)
            answerer, logits = fit_answerer(TUNED, train.embeddings, train.labels, self.folds, odds, space)
            self.scores[CONCEPT_QA] = logits
            return Weights(
                space, recogniser, answerer, fit_bayes_table(logits, train.labels, odds), fit_answer_statistics(logits)
            )

    def _with_answerer(self, weights: Weights, answerer: Answerer) -> Weights:
        """The answerers that only some methods need are fitted when the first asks for them."""
        train = self.train
        if answerer is PAPER_QA and weights.paper_answerer is None:
            with self._stage("paper-answerer"):
                network, self.scores[PAPER_QA] = fit_answerer(
                    PAPER, train.embeddings, train.labels, self.folds, written_odds(self.card), weights.space
                )
                return replace(weights, paper_answerer=network)
        if answerer.supervised and weights.attribute_predictor is None and (attributes := self.attributes):
            with self._stage("attribute-predictor"):
                self.card.attributes, targets = attributes.questions, attributes.present.T[train.labels]
                predictor, logits = fit_predictor(train.embeddings, targets, self.folds, weights.space)
                self.scores |= {ATTRIBUTES: logits, ALL_ATTRIBUTES: logits.sigmoid()}
                table, space = (
                    fit_bayes_table(logits, train.labels, attributes.present.float()),
                    self._space(attributes.questions),
                )
                return replace(
                    weights, attribute_space=space, attribute_predictor=predictor, attribute_bayes_table=table
                )
        return weights

    def _samples(self, weights: Weights, answerer: Answerer) -> SampleSplit:
        embeddings = self.train.embeddings
        scores = self.scores[answerer] if answerer in self.scores else answerer.scores(weights, embeddings)
        seen = Observation(embeddings, scores, answerer.binary, self.belief, torch.zeros(len(scores)))
        samples = Samples(seen, self.train.labels)
        return SampleSplit(samples.rows(~self.held_out), samples.rows(self.held_out))

    def _checkpoint(self, method: Method, samples: SampleSplit) -> Path:
        """Named after all that it depends on, so that another run can never pick it up by mistake."""
        digest = hashlib.sha256(f"{method.name} {self.card.seed}".encode())
        for tensor in (samples.fitting.seen.scores, samples.fitting.labels):
            digest.update(tensor.numpy().tobytes())
        self.checkpoints.append(cache_folder("checkpoints") / f"{digest.hexdigest()[:24]}.pt")
        return self.checkpoints[-1]
