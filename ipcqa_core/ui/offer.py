"""What the maker of a page chose to put on it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ipcqa_core.errors import UsageError
from ipcqa_core.gallery import Example, own_examples
from ipcqa_core.models.folder import CARD_FILE, SHIPPED
from ipcqa_core.support.terminal import printable

MAX_TITLE = 80
OFFER_FILE = "page.json"


@dataclass(frozen=True)
class Offer:
    models: Sequence[str | Path] = SHIPPED
    only: bool = False  # the page is about these models, not about ipcqa and its results
    title: str = ""
    examples: Sequence[Example] | None = None  # None: the gallery's, for the shipped models among `models`

    @classmethod
    def from_options(cls, models: Sequence[str], only: bool, title: str, examples: Path | None) -> Self:
        if only and not models:
            raise UsageError("--only needs a model. Name one with --model.")
        if len(title := printable(" ".join(title.split()))) > MAX_TITLE:
            raise UsageError(f"The title is too long: the limit is {MAX_TITLE} characters.")
        named = [Path(model) if Path(model, CARD_FILE).exists() else model for model in models]
        return cls(named if only else [*SHIPPED, *named], only, title, own_examples(examples) if examples else None)

    @classmethod
    def from_export(cls, folder: Path) -> Self:
        fields = json.loads((folder / OFFER_FILE).read_bytes())
        examples = [Example(**entry | {"path": folder / entry["path"]}) for entry in fields["examples"]]
        return cls([folder / model for model in fields["models"]], fields["only"], fields["title"], examples)
