"""The word lists in `assets/words`, and what each listed word means."""

import tomllib
from functools import cache
from typing import Any

from ipcqa_assets import WORDS

Marks = dict[str, int | bool | None]  # what holds: True or a count, False, or None if it may


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((WORDS / f"{name}.toml").read_text("utf-8"))


def _spaced(entry: str) -> str:
    return entry.replace("_", " ")


def _listed(text: str) -> list[str]:
    return [_spaced(entry) for entry in text.split()]


def _lists(table: dict[str, str]) -> dict[str, list[str]]:
    return {_spaced(key): _listed(text) for key, text in table.items()}


def _marks(text: str) -> Marks:
    marks: Marks = {}
    for entry in _listed(text):
        name, _, count = entry.lstrip("?-").partition("=")
        marks[name] = int(count) if count else {"?": None, "-": False}.get(entry[0], True)
    return marks


_words, _kinds = _read("words"), _read("kinds")
SYNONYMS = {word: name for name, others in _lists(_words["synonyms"]).items() for word in others}
COMPOUNDS, OPPOSITES, PART_REGIONS = (_lists(_words[table]) for table in ("compounds", "opposites", "regions"))
COLOURS: dict[str, list[list[int]]] = _words["colours"]
NUMBERS = {word: count for count, word in enumerate(_listed(_words["roles"]["number"]), 1) if word != "many"}
CLASS_NAMES = {name: _spaced(kind) for name, kind in _kinds["names"].items()}
UNDER = _lists(_kinds["under"])
PARENTS = {kind: [p for p, kinds in UNDER.items() if kind in kinds] for kinds in UNDER.values() for kind in kinds}
KINDS = UNDER.keys() | PARENTS.keys()
_FACTS = {_spaced(kind): _marks(text) for kind, text in _kinds["facts"].items()}
FACTS = {fact for marks in _FACTS.values() for fact in marks}
TOPICS = [{caption: _marks(text) for caption, text in topic.items()} for topic in _read("scenes").values()]
TOPIC_OF = {word: topic for topic in TOPICS for marks in topic.values() for word in marks}
# Of several roles, the last wins.
ROLES = {
    **dict.fromkeys(FACTS, "fact"),
    **dict.fromkeys(KINDS, "kind"),
    **dict.fromkeys(TOPIC_OF, "scene"),
    **dict.fromkeys([*_listed(_kinds["parts"]), *PART_REGIONS], "part"),
    **dict.fromkeys(COLOURS, "colour"),
    **{word: role for role, listed in _lists(_words["roles"]).items() for word in listed},
}


@cache
def facts_of(kind: str) -> Marks:
    """The kinds that it falls under are facts too."""
    inherited = {name: mark for parent in PARENTS.get(kind, ()) for name, mark in facts_of(parent).items()}
    own = {name: inherited.get(name) or mark if mark is True else mark for name, mark in _FACTS.get(kind, {}).items()}
    return inherited | own | {kind: True}
