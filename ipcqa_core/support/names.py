"""Finding a question or class by a name that a person typed."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from ipcqa_core.errors import UsageError


def plain(name: str) -> str:
    """Without the differences that people do not mean: case, spacing, underscores, a question mark."""
    name = unicodedata.normalize("NFKC", name).casefold().replace("’", "'")
    return re.sub(r"[\s_]+", " ", name).strip().rstrip("? ")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text))


def closest(name: str, known: Sequence[str]) -> str:
    by_plain = {plain(entry): entry for entry in known}
    return by_plain[difflib.get_close_matches(plain(name)[:200], by_plain, n=1, cutoff=0)[0]]


def index_of(name: str, kind: str, *spellings: Sequence[str]) -> int:
    """`spellings` are parallel lists, such as class ids and labels."""
    for known in spellings:
        if name in known:
            return known.index(name)
    for known in spellings:
        if plain(name) in (entries := list(map(plain, known))):
            return entries.index(plain(name))
    raise UsageError(f'This model has no {kind} "{name[:200]}". The closest is "{closest(name, spellings[-1])}".')
