"""Answers a question in free text, or says why it cannot. docs/free-questions.md tells how."""

import math
from dataclasses import dataclass, replace
from statistics import mean

from ipcqa_core.errors import UsageError
from ipcqa_core.methods.free.judge import Judge
from ipcqa_core.methods.free.reading import Claim, Reading, read
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import plain
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Focus
from ipcqa_core.vision.sight import Sight

MAX_QUESTION_LENGTH = 200
ANY_SUBJECT = "something"
SURE = 0.75  # the least probability for a Yes or No: `python -m ipcqa_train.evaluate.free DATA`
NOT_A_QUESTION = "That is not a yes-or-no question about the picture."
UNSURE = "The model is unsure."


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
    judge, question = Judge(model, method, backbone, sight, focus), question.strip()
    reading = read(question, judge.identity.universe.names)
    trait = judge.table.match(reading.key, question)
    # A portrait gets no answer about the plumage from the table, though its colour is plain to see.
    if trait is not None and (judge.table.scores[trait] or any(claim.head for claim in reading.claims)):
        answer = _from_table(judge, question, reading, trait)
        return _denial(answer) if reading.denied != judge.table.readings[trait].denied else answer
    if not reading.answerable:
        return Answer(question, None, None, question, NOT_A_QUESTION)
    answer = _from_claims(judge, question, reading)
    return _denial(answer) if reading.denied else answer


def _from_table(judge: Judge, question: str, reading: Reading, trait: int) -> Answer:
    """Never against the table's answer. A second opinion may withhold one that no row shows."""
    table = judge.table
    score, text = table.scores[trait], table.questions[trait]
    part, point = table.answerer.place(judge.model, judge.focus.features, trait)
    answer = Answer(question, None, None, text, "", text, score > 0 if score else None, part, point)
    if not score:
        return replace(answer, reason=_out_of_view(part) if part and not point else UNSURE)
    odds = score
    seen_there = score > 0 and point is not None  # such a Yes has had its second witness
    if reading.answerable and not seen_there and trait not in table.shown:
        own = -score if table.readings[trait].denied else score
        second = _combined(reading, [judge.odds(claim) for claim in reading.claims])
        odds = mean([judge.evidence(own), second]) * own / score
        if odds * score < 0 or not _is_sure(odds) or (second * own < 0 and _is_sure(second)):
            return replace(answer, probability=_probability(odds), reason=UNSURE)
    return replace(answer, answer=score > 0, probability=_probability(odds))


def _from_claims(judge: Judge, question: str, reading: Reading) -> Answer:
    odds = _combined(reading, [_claim_odds(judge, claim) for claim in reading.claims])
    answer = Answer(question, odds > 0, _probability(odds), str(reading))
    if regions := [region for claim in reading.claims if (region := judge.region(claim.name)) is not None]:
        region = max(regions, key=lambda region: judge.point(region) is None)
        answer = replace(answer, part=judge.model.card.anatomy.regions[region].pin, point=judge.point(region))
    if _is_sure(odds):
        return answer
    if answer.part and not answer.point:
        return replace(answer, answer=None, probability=None, reason=_out_of_view(answer.part))
    return replace(answer, answer=None, reason=UNSURE)


def _claim_odds(judge: Judge, claim: Claim) -> float:
    """One of several claims may be a question of the table too."""
    odds, table = judge.odds(claim), judge.table
    trait = table.match(claim.key - {"not"}, str(claim))
    if trait is None or not table.scores[trait] or table.readings[trait].denied:
        return odds
    return mean([odds, judge.evidence(table.scores[trait])])


def _combined(reading: Reading, odds: list[float]) -> float:
    signed = [-own if claim.denied else own for claim, own in zip(reading.claims, odds, strict=True)]
    return max(signed) if reading.either else min(signed)


def _denial(answer: Answer) -> Answer:
    return replace(
        answer,
        answer=None if answer.answer is None else not answer.answer,
        probability=None if answer.probability is None else 1 - answer.probability,
        reading=f"not: {answer.reading}",
    )


def _probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def _is_sure(odds: float) -> bool:
    return _probability(abs(odds)) >= SURE


def _out_of_view(part: str) -> str:
    return f"The {part} {'are' if part == 'legs' else 'is'} out of view."
