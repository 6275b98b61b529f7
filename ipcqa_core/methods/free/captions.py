"""CLIP as a witness. It is poor at scoring one caption and good at choosing among several."""

import math
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from ipcqa_core.methods.free.kinds import Identity
from ipcqa_core.methods.free.lexicon import TOPIC_OF
from ipcqa_core.methods.free.odds import embedded, odds_of
from ipcqa_core.methods.free.terms import with_article
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.framing import Box
from ipcqa_core.vision.recogniser import CLIP_SCALE
from ipcqa_core.vision.sight import Sight


class Captions:
    """`whole` asks about the whole picture. Otherwise CLIP may see a small subject alone."""

    def __init__(self, backbone: Backbone, sight: Sight, frame: Box, embedding: Tensor, identity: Identity) -> None:
        self._backbone, self._sight, self._frame = backbone, sight, frame
        self._embedding, self._identity = embedding, identity

    def lead(self, own: str, rivals: Sequence[str], whole: bool = False) -> float:
        """Over the rivals' mean. `own` may be among them."""
        captions = list(rivals) if own in rivals else [own, *rivals]
        odds = odds_of(self._logits(captions, whole).softmax(dim=0), [caption == own for caption in captions])
        return odds + math.log(len(captions) - 1)

    def scene(self, word: str) -> float:
        """The captions of its topic that make it true against the others, less what their numbers alone would give."""
        topic = TOPIC_OF[word]
        with_subject = self._logits([caption.format(self._vague_subject) for caption in topic], whole=True)
        bare = self._logits([caption.format("").strip(", ") for caption in topic], whole=True, opening="")
        marks = [marks.get(word, False) for marks in topic.values()]
        return odds_of(((with_subject + bare) / 2).softmax(dim=0), marks) - odds_of(torch.ones(len(marks)), marks)

    def gain(self, thing: str) -> float:
        """For a thing without rivals: how much better a caption is with it."""
        subjects = (with_article(self._identity.noun), self._vague_subject)
        logits = self._logits([text for subject in subjects for text in (f"{subject} with {thing}", subject)], True)
        return float((logits[0::2] - logits[1::2]).mean())

    def count(self, noun: str, count: int | None) -> float:
        """None is more than one."""
        captions = [f"one {noun}", f"two {noun}s", f"three {noun}s", f"a group of {noun}s"]
        marks: dict[int | None, list[bool | None]] = {
            None: [False, True, True, True],
            1: [True, False, False, False],
            2: [False, True, False, False],
            3: [False, False, True, None],
        }
        return odds_of(self._logits(captions, whole=True).softmax(dim=0), marks.get(count, [False, False, None, None]))

    @cached_property
    def _vague_subject(self) -> str:
        """A caption that names the subject exactly is judged on that, and hardly on the rest."""
        return next((with_article(kind) for kind in ("bird", "animal") if self._identity.fact(kind) > 0), "something")

    def _logits(self, captions: Sequence[str], whole: bool, opening: str = "a photo of ") -> Tensor:
        embedding = self._sight.embedding(self._backbone, self._frame)[0] if whole else self._embedding
        return CLIP_SCALE * embedded(self._backbone, tuple(opening + text for text in captions)) @ embedding
