"""Answers a question in free text. On new wording a trained text network does worse than CLIP itself."""

import re
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import prompts
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.answering import main_answerer
from ipcqa_core.methods.common_parts import common_part_logit, is_common_part
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import plain
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Features, Focus
from ipcqa_core.vision.recogniser import CLIP_SCALE
from ipcqa_core.vision.sight import Sight

MAX_QUESTION_LENGTH = 200
ANY_SUBJECT = "something"
# Logistic regression on model-labelled traits (docs/results.md): each clue's weight, then the bias.
WITH_PATCHES, WITHOUT_PATCHES = (0.66, 0.51, 0.32, 0.35, 0.47, -0.78), (0.68, 0.45, 0.62, -0.29)
BEST_PATCHES, FEW_QUESTIONS = 5, 20
_OPENING = re.compile(r"^(does (it|the \w+|this( \w+)?) (have|show)|has it( got)?|(is|are) there|can you see) ")
_DENIAL = re.compile(r"^(no|without|not) ")


@dataclass(frozen=True)
class Answer:
    question: str
    answer: bool | None  # None is "Can't tell"
    probability: float | None  # of Yes
    reading: str  # how the question was read
    reason: str = ""  # why it cannot tell
    trait: str | None = None  # the table's question that it was matched to
    trait_answer: bool | None = None  # that question's own answer, which a denial reverses
    part: str | None = None
    point: tuple[float, float] | None = None


def answer_question(
    model: Model, method: Method, backbone: Backbone, sight: Sight, focus: Focus, question: str
) -> Answer:
    if len(question) > MAX_QUESTION_LENGTH:
        raise UsageError(f"The question is too long: the limit is {MAX_QUESTION_LENGTH} characters.")
    if not plain(question):
        raise UsageError('The question is empty. Name something to look for, such as "a long neck".')
    trait = _OPENING.sub("", plain(question))
    affirmed = _DENIAL.sub("", trait)  # CLIP does not hear "no"
    for wording, sign in ((plain(question), 1), (trait, 1), (affirmed, -1)):
        if (logit := _from_table(model, method, focus.features, wording)) is not None:
            logit = sign * logit
            break
    else:
        logit = (1 if affirmed == trait else -1) * _from_clip(model, backbone, sight, focus, affirmed)
    return Answer(question.strip(), bool(logit > 0), float(logit.sigmoid()), trait)


def _from_table(model: Model, method: Method, features: Features, trait: str) -> Tensor | None:
    """The very answer that a step would show."""
    own = [(method.answerer.questions(model), method.answerer)] if method.answerer.binary else []
    for questions, answerer in [*own, (model.card.questions, main_answerer(model.weights))]:
        if trait in (known := [plain(question) for question in questions]):
            return answerer.scores(model.weights, features)[0, known.index(trait)]
    return None


def _from_clip(model: Model, backbone: Backbone, sight: Sight, focus: Focus, trait: str) -> Tensor:
    space, embedding = model.weights.space, focus.features.embeddings
    if is_common_part(model, trait):
        return common_part_logit(model, embedding)
    caption = f"a photo of {_subject(model, embedding)}"
    texts = backbone.embed_texts([trait, caption, f"{caption} with {trait}", *prompts(trait, model.card.subject)])
    # The trait, then the table's questions to compare it with.
    directions = F.normalize(torch.cat([texts[:1], space.atoms]) - space.atoms.sum(dim=0) / (len(space.atoms) + 0.5))
    phrase = space.centred_phrases(F.normalize(texts[3:].sum(dim=0), dim=0))
    similarity = (10 * space.centred_phrases(space.phrases) @ phrase).softmax(dim=0)
    clues = [
        CLIP_SCALE * embedding[0] @ (texts[2] - texts[1]),  # does the trait improve a caption?
        (similarity @ main_answerer(model.weights).scores(model.weights, focus.features)[0].sigmoid()).logit(
            1e-3
        ),  # answers to similar questions
        _stands_out(directions @ (embedding[0] - space.mean) / space.spread(directions)),  # in the whole picture
    ]
    *weights, bias = WITHOUT_PATCHES
    return torch.stack(clues) @ torch.tensor(weights) + bias


def _stands_out(scores: Tensor) -> Tensor:
    """The first score, in standard deviations of the others. A short table is steadied by the first itself."""
    others = scores[1:] if len(scores) > FEW_QUESTIONS else scores
    return (scores[0] - others.mean()) / others.std().clamp_min(1e-6)


def _subject(model: Model, embedding: Tensor) -> str:
    """What the picture is of, so that the trait is not credited for hinting at it."""
    if model.card.subject != ANY_SUBJECT:
        return model.card.subject
    recogniser = model.weights.recogniser
    likeness = torch.cat([recogniser.names, recogniser.outsiders]) @ embedding[0]
    return f"a {[*model.card.labels, *model.card.outsiders][int(likeness.argmax())]}"
