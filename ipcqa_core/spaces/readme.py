"""A Space's README: the Hub's settings, then its models and its pictures."""

import re
from typing import Any

from huggingface_hub import SpaceCardData

from ipcqa_core.explainer import Explainer
from ipcqa_core.methods.registry import find_method
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.support.terminal import printable
from ipcqa_core.ui.catalogue import Catalogue

ABOUT = "An image classifier that plays Twenty Questions"  # the Hub allows 60 characters
LISTED_CLASSES = 30


def readme(catalogue: Catalogue, settings: dict[str, Any]) -> bytes:
    examples = catalogue.examples.values()
    makers_own = catalogue.has_own_model or any(example.is_own for example in examples)
    front = SpaceCardData(
        title=catalogue.title,
        emoji="❓" if catalogue.only else "🐦",
        short_description=ABOUT,
        license=None if makers_own else "mit",  # theirs is not ours to license
        **settings,
    )
    credits = [f"- {_text(f'{e.label}: {e.credit}.')} {e.source}".rstrip() for e in examples if not e.is_own]
    paragraphs = [
        f"---\n{front.to_yaml()}\n---",
        f"# {_text(catalogue.title)}",
        f"{_text(catalogue.description)} Made with ipcqa, whose code is under the MIT licence.",
        *map(_model_section, catalogue.explainers.values()),
        *(["## Example pictures", "Each is under its own licence.", "\n".join(credits)] if credits else []),
    ]
    return "\n\n".join(paragraphs).encode() + b"\n"


def _model_section(explainer: Explainer) -> str:
    card, method = explainer.model.card, find_method(explainer.model, None)
    rest = len(card.labels) - LISTED_CLASSES
    classes = ", ".join(card.labels[:LISTED_CLASSES]) + (f" and {rest} more" if rest > 0 else "")
    facts = [f"It names {card.scope}: {classes}.", f"It chooses among {len(card.questions)} questions."]
    if accuracy := card.methods[method.name].accuracy.get(method.classifier_name(None), [])[:DEFAULT_LENGTH]:
        facts.append(
            f"After {len(accuracy)} of them it was right on {accuracy[-1]:.0%} of {card.test_pictures:,} test pictures."
        )
    return f"## {_text(card.title)}\n\n{_text(' '.join([*facts, card.notice]).strip())}"


def _text(words: str) -> str:
    """On one line, and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>#|~&$]", r"\\\g<0>", printable(words))
