"""A user's own traits: a text file with one a line."""

import re
from pathlib import Path

from ipcqa_core.errors import DataError
from ipcqa_core.methods.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.support.names import plain
from ipcqa_train.questions.rows import CODE_FENCE
from ipcqa_train.questions.table import MAX_QUESTIONS, read_text

# The numbers in "3 toes", "2.5 cm ears", "+1 leaf" and "5 - 7 petals" belong to the trait.
_LIST_MARKS = re.compile(
    r"""\A(?:\s*(?:
        [•·‣⁃∙・■-◿✓✔☐☑→➢➤\uf000-\uf0ff]      # bullets; the last are those of Word's symbol fonts
      | [-–—*+](?!\d)
      | \[[ xX]\]
      | \(?\d+(?:\.\d+)*[.)](?!\d)
      | \d+(?:\t|\s*[-–:]\s+(?!\d))
      | \(?(?:[a-z]|[ivx]+)[.)]\s | \(?[A-Z]\)\s | o\t
    ))+""",
    re.VERBOSE,
)


def read_traits(path: Path) -> list[str]:
    """Bullets, numbering, blank lines and repeats are ignored."""
    traits: dict[str, str] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if len(trait := " ".join(_LIST_MARKS.sub("", line).split())) > MAX_QUESTION_LENGTH:
            raise DataError(f"{path}, line {number}: a trait may have at most {MAX_QUESTION_LENGTH} characters.")
        if plain(trait) and not CODE_FENCE.fullmatch(line):
            traits.setdefault(plain(trait), trait)
    if not 1 <= len(traits) <= MAX_QUESTIONS:
        raise DataError(f"{path} must hold from 1 to {MAX_QUESTIONS} traits, one a line.")
    return list(traits.values())
