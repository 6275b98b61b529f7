"""Turns proposed traits into a list of questions: no near-duplicates, and none that names a class."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from ipcqa_core.methods.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.support.names import plain
from ipcqa_core.vision.backbone import Backbone

# CLIP's cosine for rewordings is above this. "a red crest" and "a black crest" stay well below.
SAME_MEANING = 0.955
_FILLERS = {"a", "an", "the", "its", "has", "have", "with", "and", "of", "colour", "color", "coloured", "colored"}


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", plain(text).replace("gray", "grey")) if word not in _FILLERS]


def names_a_class(trait: str, labels: Sequence[str]) -> bool:
    """In the singular or the plural."""
    words = f" {' '.join(_words(trait))} "
    for name in filter(None, (" ".join(_words(label)) for label in labels)):
        forms = (name, f"{name}s", f"{name}es", re.sub("y$", "ies", name), name.removesuffix("s"))
        if any(f" {form} " in words for form in forms):
            return True
    return False


def select_traits(
    proposals: Sequence[Sequence[str]], labels: Sequence[str], backbone: Backbone, most: int
) -> list[str]:
    """Takes each class's first proposal, then each one's second, and so on, so that a cut hits all alike."""
    by_words: dict[frozenset[str], str] = {}
    for rank in zip_longest(*proposals, fillvalue=""):
        for trait in (" ".join(text.split()).rstrip("?.") for text in rank):
            if _words(trait) and len(trait) <= MAX_QUESTION_LENGTH and not names_a_class(trait, labels):
                by_words.setdefault(frozenset(word.removesuffix("s") for word in _words(trait)), trait)
    traits = list(by_words.values())
    if not traits:
        return []
    embeddings, kept = backbone.embed_texts(traits), [0]
    for index in range(1, len(traits)):
        if len(kept) < most and (embeddings[kept] @ embeddings[index]).max() < SAME_MEANING:
            kept.append(index)
    return [traits[index] for index in kept]
