"""The public API."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch

from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.history import History, answer_of, value_of
from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.explanation import Explanation, checked_length
from ipcqa_core.methods.contrast import Contrast, contrast
from ipcqa_core.methods.deciding import deciding_by_length
from ipcqa_core.methods.familiarity import familiarity
from ipcqa_core.methods.free_questions import Answer, answer_question
from ipcqa_core.methods.game import Turn, next_turn
from ipcqa_core.methods.loop import ask, ask_with_corrections
from ipcqa_core.methods.record import Caption, Familiarity, Guess
from ipcqa_core.methods.registry import (
    DEFAULT_METHOD,
    GAME_METHOD,
    Method,
    check_complete,
    find_method,
    methods_of,
    summing_up,
)
from ipcqa_core.methods.stages import stages_of, top_guesses, whole_case_of
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.folder import load_model
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.base import Observation, ask_questions
from ipcqa_core.support.names import index_of
from ipcqa_core.vision.backbone import Backbone, shared_backbone
from ipcqa_core.vision.focus import Focus, focus_on, has_focus
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.patch_encoder import shared_patch_encoder
from ipcqa_core.vision.pictures import PictureSource
from ipcqa_core.vision.reading import work_ahead
from ipcqa_core.vision.regions import parts_out_of_view
from ipcqa_core.vision.sight import Sight, sight_of

Pairs = Iterable[tuple[str, bool | float | None]]


class Explainer:
    """Explains pictures with one model. It holds nothing about any picture, so it can serve many threads.

    A method that takes an `image` takes a path, a file's bytes, a PIL image, a NumPy array (grey, RGB or RGBA) or the
    result of `look`. It raises PictureError if the picture cannot be read, and BackboneError if an encoder cannot be
    downloaded.
    """

    def __init__(self, model: Model) -> None:
        check_complete(model)
        self.model = model

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "cub") -> "Explainer":
        """Open `birds`, `cub`, `cifar10`, `cifar100` or a model folder. Raises ModelError if it cannot be used."""
        return cls(load_model(model))

    @property
    def backbone(self) -> Backbone:
        return shared_backbone(self.model.card.backbone)

    @property
    def methods(self) -> list[str]:
        return [method.name for method in methods_of(self.model)]

    def look(self, image: PictureSource | Sight, crop: Crop | None = None) -> Sight:
        """Encode a picture, which is the slow step.

        Parameters
        ----------
        image : path, bytes, PIL image or array
        crop : Crop, optional
            A square to look at. By default the model finds the subject.

        Returns
        -------
        Sight
            Pass it in place of the image to ask several things about one picture.
        """
        self.focus(sight := sight_of(image, crop))
        return sight

    def prepare(self) -> None:
        """Download and convert the encoders now, if that is still to do. Otherwise the first picture does it."""
        self.backbone.prepare()
        if self.model.weights.locator:
            shared_patch_encoder().prepare()

    def has_seen(self, sight: Sight) -> bool:
        """Whether `look` has nothing left to do."""
        return has_focus(sight, self.backbone, self.model.weights.locator)

    def focus(self, sight: Sight) -> Focus:
        return focus_on(sight, self.backbone, self.model.weights.locator)

    def explain(
        self,
        image: PictureSource | Sight,
        length: int | None = None,
        method: str | None = None,
        classifier: str | None = None,
        *,
        answers: Mapping[str, bool | None] | None = None,
        confidence: float | None = None,
        crop: Crop | None = None,
        keep: Sequence[str] | None = None,
    ) -> Explanation:
        """Classify a picture by asking questions about it.

        Parameters
        ----------
        image : path, bytes, PIL image, array or Sight
        length : int, default 5
            The number of questions, 1 to 20. With `confidence` it is the upper limit, and defaults to 20.
        method, classifier : str, optional
            One of `methods`, and one of that method's classifiers. The default is the first of each.
        answers : mapping of question to True, False or None, optional
            They overrule the model's. None is "can't tell". No row is dropped: an answer to a question that is not
            among the steps follows them.
        confidence : float, optional
            Stop at the first verdict that is this sure.
        crop : Crop, optional
            As for `look`.
        keep : sequence of questions, optional
            With `answers`: the rows that stay as they are, while later ones are chosen anew. Default: all that the
            explanation has without the answers.

        Returns
        -------
        Explanation

        Raises
        ------
        UsageError
            If an argument is out of range, names nothing in the model, or does not apply to the method.
        """
        model, card = self.model, self.model.card
        row = find_method(model, method)
        classifier, longest = row.classifier_name(classifier), row.max_length(model)
        if length is None:
            length = min(DEFAULT_LENGTH, longest) if confidence is None else longest
        length = checked_length(length, longest)
        if answers and not row.answerer.binary:
            raise UsageError(f"The method {row.name} has no Yes or No answers to correct.")
        if confidence is not None and not row.answerer.sequential:
            raise UsageError(f"The method {row.name} asks everything at once, so it cannot stop when sure.")
        corrections = dict(self._numbered(row, (answers or {}).items()))
        sight = self.look(image, crop)
        focus = self.focus(sight)
        seen = self._observe(row, sight)
        if keep is not None or not corrections:
            kept = [question for question, _ in self._numbered(row, ((text, None) for text in keep or ()))][:longest]
        else:
            if confidence is not None:
                length, confidence = self.explain(sight, length, method, classifier, confidence=confidence).length, None
            kept = ask(model, row, seen, length=length).questions[0].tolist()
        history = ask_with_corrections(model, row, seen, corrections, kept)
        standing = self.familiarity(sight)
        as_tested = standing is Familiarity.KNOWN and card.thumbnails in (None, sight.is_thumbnail) and not corrections
        accuracy = card.methods[row.name].accuracy.get(classifier) if as_tested else None
        stages = stages_of(model, row, classifier, focus.features, seen, history, corrections, accuracy)
        regions, locator = focus.features.regions, model.weights.locator
        values = dict(enumerate(seen.answers[0].tolist())) | corrections if seen.binary else {}
        texts = row.answerer.questions(model)
        explanation = Explanation(
            image=sight.name,
            model=model.name,
            method=row.name,
            classifier=classifier,
            familiarity=standing,
            length=min(length, len(stages)),
            box=focus.box if row.answerer.looks else focus.clip_box,
            subject=focus.subject,
            out_of_view=parts_out_of_view(regions, locator) if row.answerer.looks and regions and locator else [],
            whole_case=whole_case_of(model, row, seen, corrections),
            hunch=top_guesses(card, seen.belief[0].softmax(dim=0), 1)[0] if row.name == DEFAULT_METHOD else None,
            all_answers={texts[question]: answer_of(value) for question, value in values.items()},
            stages=stages,
            caption=Caption(
                card.title,
                card.scope,
                card.notice,
                row.title,
                row.summary,
                row.answerer.score_name,
                row.answerer.sequential,
                card.test_pictures,
            ),
            preview=sight.preview,
        )
        return explanation if confidence is None else explanation.when_sure(confidence)

    def explain_many(
        self,
        images: Iterable[PictureSource | Sight],
        length: int | None = None,
        method: str | None = None,
        classifier: str | None = None,
        *,
        answers: Mapping[str, bool | None] | None = None,
        confidence: float | None = None,
        crop: Crop | None = None,
        on_error: Callable[[PictureSource | Sight, PictureError], object] | None = None,
    ) -> Iterator[Explanation]:
        """Explain pictures as the results are asked for. Only the next few are worked on, and held in memory.

        Parameters
        ----------
        images : iterable of what `explain` takes
        length, method, classifier, answers, confidence, crop : optional
            As for `explain`.
        on_error : callable, optional
            Called with a picture that cannot be read and its error. That picture is then left out.

        Yields
        ------
        Explanation
            In the order of `images`.

        Raises
        ------
        PictureError
            Without `on_error`, on reaching a picture that cannot be read.
        UsageError
            If `images` is a single picture, or as for `explain`.
        """

        def explain(sight: Sight) -> Explanation:
            return self.explain(sight, length, method, classifier, answers=answers, confidence=confidence)

        self.prepare()
        for number, (image, result) in enumerate(work_ahead(images, explain, crop), 1):
            if isinstance(result, Explanation):
                yield result
            elif on_error:
                on_error(image, result)
            else:
                name = image if isinstance(image, str | os.PathLike) else f"Picture {number}"
                raise PictureError(f"{name}: {result}") from result

    def familiarity(self, image: PictureSource | Sight) -> Familiarity:
        sight = self.look(image)
        features, sharp = self.focus(sight).features, not sight.is_thumbnail
        return sight.once((self.model, familiarity), lambda: familiarity(self.model, features, sharp))

    def is_familiar(self, image: PictureSource | Sight) -> bool:
        return self.familiarity(image) is Familiarity.KNOWN

    def ask(self, image: PictureSource | Sight, question: str, method: str | None = None) -> Answer:
        """Answer a question in free text. The answer does not enter a verdict.

        Returns
        -------
        Answer
            With `answer`, the `probability` of Yes, and the `reading` that the question was given. If it cannot tell,
            `answer` is None and `reason` says why.

        Raises
        ------
        UsageError
            If the question is empty or too long.
        """
        row = find_method(self.model, method)
        return answer_question(self.model, row, self.backbone, sight := self.look(image), self.focus(sight), question)

    def select(self, answers: Mapping[str, bool | None], length: int = DEFAULT_LENGTH) -> list[str]:
        """Choose the default method's questions from answers alone, as `explain` does.

        Parameters
        ----------
        answers : mapping of question to True, False or None
            Such as an explanation's `all_answers`. A question that is left out counts as "can't tell".
        length : int, default 5

        Returns
        -------
        list of str
            In order. `classify` gives their verdict.

        Raises
        ------
        UsageError
            If a question is unknown, the length is out of range, or the model lacks the default method.
        """
        row, texts = find_method(self.model, DEFAULT_METHOD), self.model.card.questions
        length, given = checked_length(length, row.max_length(self.model)), self._history(row, answers.items())
        values = torch.zeros(1, len(texts)).scatter_(1, given.questions, given.values)
        return [texts[n] for n in ask_questions(summing_up(self.model, values), values, length).questions[0].tolist()]

    def own_answers(
        self, image: PictureSource | Sight, questions: Sequence[str], method: str | None = None
    ) -> dict[str, bool | None]:
        """What a Yes or No method answers to some of its questions, before any correction."""
        row = find_method(self.model, method)
        numbered = self._numbered(row, ((question, None) for question in questions))
        scores = self._observe(row, self.look(image)).scores[0].tolist()
        return {text: answer_of(scores[n]) for text, (n, _) in zip(questions, numbered, strict=True)}

    def classify(self, pairs: Pairs, method: str | None = None, classifier: str | None = None) -> Guess:
        """Give the verdict from answers alone, without a picture.

        Parameters
        ----------
        pairs : iterable of (question, answer)
            True, False or None; for a continuous method, the step's `score`.
        method, classifier : str, optional
            As for `explain`.

        Returns
        -------
        Guess
            With `label`, `class_id` and `confidence`.

        Raises
        ------
        UsageError
            If there is no pair, or a question is unknown or repeated.
        """
        row = find_method(self.model, method)
        if not row.answerer.sequential:
            raise UsageError(f"The method {row.name} reads all attributes at once, not a list of answers.")
        history = self._history(row, pairs)
        if not history.questions.numel():
            raise UsageError("Give at least one question with its answer.")
        judge = required(row.classifier(self.model, classifier), Classifier)
        return top_guesses(self.model.card, judge.probabilities(history)[0, -1])[0]

    def why_not(self, explanation: Explanation, rival: str) -> Contrast:
        """Weigh all of an explanation's answers against `rival`, a label or a class id.

        Returns
        -------
        Contrast
            With the answers that speak `against` it, and the best `separating` question that is no row.

        Raises
        ------
        UsageError
            If the class is unknown, or the answers are not Yes or No.
        """
        return contrast(self.model, explanation, rival)

    def deciding_question(self, explanation: Explanation) -> str | None:
        """The unasked question that best separates the leading candidates. Its answer goes into `answers`.

        Returns
        -------
        str or None
            None if no question about what is in view tells them apart.

        Raises
        ------
        UsageError
            If the explanation's answers are not Yes or No.
        """
        return deciding_by_length(self.model, explanation, [explanation.length])[0]

    def play(self, pairs: Pairs = (), rejected: Iterable[str] = ()) -> Turn:
        """Take a turn of the game, in which a person gives the `pairs` and has `rejected` some guesses.

        Returns
        -------
        Turn
            With the next `question`, the `candidates` so far, and whether the first is `sure`.

        Raises
        ------
        UsageError
            If a question or class is unknown, or every class is rejected.
        """
        card, history = self.model.card, self._history(find_method(self.model, GAME_METHOD), pairs)
        return next_turn(self.model, history, {index_of(n, "class", card.class_ids, card.labels) for n in rejected})

    def _observe(self, method: Method, sight: Sight) -> Observation:
        model = self.model
        return sight.once((model, method.answerer), lambda: method.observe(model, self.focus(sight).features))

    def _history(self, method: Method, pairs: Pairs) -> History:
        numbered = self._numbered(method, pairs)
        questions = torch.tensor([[question for question, _ in numbered]], dtype=torch.long)
        return History(questions, torch.tensor([[value for _, value in numbered]]))

    def _numbered(self, method: Method, pairs: Pairs) -> list[tuple[int, float]]:
        values: dict[int, float] = {}
        for question, answer in pairs:
            index = index_of(question, "question", method.answerer.questions(self.model))
            if index in values:
                raise UsageError(f'The question "{question}" is answered twice.')
            values[index] = _value(method, question, answer)
        return list(values.items())


def _value(method: Method, question: str, answer: bool | float | None) -> float:
    if method.answerer.binary:
        if answer is None or isinstance(answer, bool | np.bool_):
            return value_of(answer)
        raise UsageError(f'The answer to "{question}" must be True, False or None.')
    if isinstance(answer, bool) or not isinstance(answer, int | float | np.floating) or not math.isfinite(answer):
        raise UsageError(f'The method {method.name} needs a number, the step\'s score, for "{question}".')
    return float(answer)
