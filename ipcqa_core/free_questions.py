"""Answers a question in free text. On new wording a trained text network does worse than CLIP itself."""

import re
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers import ClipSpace, prompts
from ipcqa_core.backbone import Backbone
from ipcqa_core.errors import UsageError
from ipcqa_core.methods import CONCEPT_QA, Method
from ipcqa_core.model import Model
from ipcqa_core.names import plain
from ipcqa_core.recogniser import CLIP_SCALE, Recogniser

MAX_QUESTION_LENGTH = 200
ANY_SUBJECT = "something"
# Logistic regression on model-labelled traits (docs/results.md): the weights of the three clues, and the bias.
STANDS_OUT, NEIGHBOURS, IMPROVES_CAPTION, BIAS = 0.73, 0.40, 0.71, -0.43
_OPENING = re.compile(r"^(does (it|the \w+|this( \w+)?) (have|show)|has it( got)?|(is|are) there|can you see) ")
_DENIAL = re.compile(r"^(no|without|not) ")


@dataclass(frozen=True)
class Answer:
    question: str
    answer: bool
    probability: float  # of Yes


def answer_question(model: Model, method: Method, backbone: Backbone, embedding: Tensor, question: str) -> Answer:
    if len(question) > MAX_QUESTION_LENGTH:
        raise UsageError(f"The question is too long: the limit is {MAX_QUESTION_LENGTH} characters.")
    if not plain(question):
        raise UsageError('The question is empty. Name something to look for, such as "a long neck".')
    trait = _OPENING.sub("", plain(question))
    affirmed = _DENIAL.sub("", trait)  # CLIP does not hear "no"
    for wording, sign in ((plain(question), 1), (trait, 1), (affirmed, -1)):
        if (logit := _from_table(model, method, embedding, wording)) is not None:
            logit = sign * logit
            break
    else:
        logit = (1 if affirmed == trait else -1) * _from_clip(model, backbone, embedding, affirmed)
    return Answer(question.strip(), bool(logit > 0), float(logit.sigmoid()))


def _from_table(model: Model, method: Method, embedding: Tensor, trait: str) -> Tensor | None:
    """The very answer that a step would show."""
    own = [(method.questions(model), method.answerer)] if method.answerer.binary else []
    for questions, answerer in [*own, (model.card.questions, CONCEPT_QA)]:
        if trait in (known := [plain(question) for question in questions]):
            return answerer.scores(model, embedding)[0, known.index(trait)]
    return None


def _from_clip(model: Model, backbone: Backbone, embedding: Tensor, trait: str) -> Tensor:
    space, caption = model.part("space", ClipSpace), f"a photo of {_subject(model, embedding)}"
    texts = backbone.embed_texts([trait, caption, f"{caption} with {trait}", *prompts(trait, model.card.subject)])
    # Does the trait stand out among the table's, for this picture? The priors steady a short table.
    directions = F.normalize(torch.cat([texts[:1], space.atoms]) - space.atoms.sum(dim=0) / (len(space.atoms) + 0.5))
    scores = directions @ (embedding[0] - space.mean) / space.spread(directions)
    usual = scores[1:].sum() / (len(scores) + 4)
    stands_out = (scores[0] - usual) / (((scores[1:] - usual).square().sum() + 5) / (len(scores) + 4)).sqrt()
    # What does the trained answerer say to similar questions?
    phrase = space.centred_phrases(F.normalize(texts[3:].sum(dim=0), dim=0))
    similarity = (10 * space.centred_phrases(space.phrases) @ phrase).softmax(dim=0)
    neighbours = (similarity @ CONCEPT_QA.scores(model, embedding)[0].sigmoid()).logit(1e-3)
    improves_caption = CLIP_SCALE * embedding[0] @ (texts[2] - texts[1])
    return STANDS_OUT * stands_out + NEIGHBOURS * neighbours + IMPROVES_CAPTION * improves_caption + BIAS


def _subject(model: Model, embedding: Tensor) -> str:
    """What the picture is of, so that the trait is not credited for hinting at it."""
    if model.card.subject != ANY_SUBJECT:
        return model.card.subject
    recogniser = model.part("recogniser", Recogniser)
    likeness = torch.cat([recogniser.names, recogniser.outsiders]) @ embedding[0]
    return f"a {[*model.card.labels, *model.card.outsiders][int(likeness.argmax())]}"
