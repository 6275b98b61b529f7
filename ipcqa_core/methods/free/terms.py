"""From typed text to known terms, through contractions, plurals, synonyms and slips of the finger."""

import re
from collections.abc import Collection, Container, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from ipcqa_core.methods.free.lexicon import COMPOUNDS, ROLES, SYNONYMS
from ipcqa_core.support.names import plain, words
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE, tokenizer

LONGEST_PHRASE = 6
LIKENESS = 0.8  # of a misspelling to its word
_CONTRACTED = re.compile(r"\b(is|are|was|were|does|do|did|has|have|could|would|ca|wo|ai)n'?t\b|\bcannot\b")
_KNOWN = ROLES.keys() | SYNONYMS.keys() | COMPOUNDS.keys()
_SPELLINGS = sorted({word for phrase in _KNOWN for word in phrase.split()})


class Term(NamedTuple):
    name: str  # the same for all synonyms
    role: str  # from the word lists, or else "other" for an English word and "foreign" for the rest
    text: str  # as typed, with its spelling mended


def terms_of(text: str, names: Collection[str] = ()) -> list[Term]:
    """`names` are further kinds. The longest known phrase wins."""
    expanded = _CONTRACTED.sub(
        lambda found: "can nt" if found[1] in (None, "ca", "wo", "ai") else f"{found[1]} nt", plain(text)
    )
    tokens, terms = [_mended(word, names) for word in words(expanded.replace("&", " and "))] + ["$"], []
    while len(tokens) > 1:
        count, name = next(_phrases(tokens, names), (1, tokens[0]))
        typed, tokens = " ".join(tokens[:count]).removesuffix(" $"), tokens[count:]
        if name in COMPOUNDS:
            terms += [Term(part, ROLES[part], part) for part in COMPOUNDS[name]]
        else:
            name = SYNONYMS.get(name, name)
            role = ROLES.get(name) or (
                "kind" if name in names else "other" if _is_english(name) or _is_compound(name) else "foreign"
            )
            terms.append(Term(name, role, typed))
    return [term for term in terms if term.role != "filler"]


def _phrases(tokens: Sequence[str], names: Container[str]) -> Iterator[tuple[int, str]]:
    for count in range(min(LONGEST_PHRASE, len(tokens)), 0, -1):
        for form in _singulars(" ".join(tokens[:count])):
            if form in _KNOWN or form in names:
                yield count, form


def _singulars(word: str) -> list[str]:
    endings = (("s", ""), ("es", ""), ("ies", "y")) if len(word) > 3 and not word.endswith("ss") else ()
    return [word, *(word.removesuffix(ending) + stem for ending, stem in endings if word.endswith(ending))]


def _mended(word: str, names: Collection[str]) -> str:
    if any(form in _SPELLINGS or form in names for form in _singulars(word)) or _is_english(word):
        return word
    spellings = [*_SPELLINGS, *(name for name in names if " " not in name)]
    for form in _singulars(word):
        swapped = (form[:n] + form[n + 1] + form[n] + form[n + 2 :] for n in range(len(form) - 1))
        if found := [other for other in swapped if other in spellings] or get_close_matches(
            form, spellings, 1, LIKENESS
        ):
            return found[0]
    return word


def _is_english(word: str) -> bool:
    stems = [word.removesuffix(ending) for ending in ("ed", "ing") if len(word) > len(ending) + 3]
    return any(f"{form}</w>" in _vocabulary() for form in (*_singulars(word), *stems))


def _is_compound(word: str) -> bool:
    return any(_is_english(word[:n]) and _is_english(word[n:]) for n in range(3, len(word) - 2))


@cache
def _vocabulary() -> Container[str]:
    """CLIP's tokenizer has some 30,000 whole words, which is dictionary enough."""
    return tokenizer(DEFAULT_BACKBONE).encoder
