"""The models and examples that a page offers."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from ipcqa_core.card import DEFAULT_LENGTH
from ipcqa_core.examples import Example, gallery
from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation
from ipcqa_core.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.methods import CLASSIFIER_TITLES, Method, methods_of
from ipcqa_core.model_folder import SHIPPED, locate
from ipcqa_core.pictures import CENTRE, MAX_BYTES, load_picture
from ipcqa_core.ui.view import data_url

THUMBNAIL_SIDE = 124


class Catalogue:
    def __init__(self, own_models: Sequence[str | os.PathLike[str]] = ()) -> None:
        self.explainers: dict[str, Explainer] = {}
        self.folders: dict[str, Path] = {}
        for folder in dict.fromkeys(map(locate, [*SHIPPED, *own_models])):
            explainer = Explainer.load(folder)
            names = (folder.name if number == 1 else f"{folder.name}-{number}" for number in count(1))
            explainer.model.name = next(name for name in names if name not in self.explainers)
            self.explainers[explainer.model.name], self.folders[explainer.model.name] = explainer, folder
        self.examples = {example.id: example for example in gallery()}
        self.first_example = next(example for example in self.examples.values() if example.model == SHIPPED[0])

    def boot(self, opening_view: dict[str, Any]) -> dict[str, Any]:
        """What the page starts from. `opening_view` explains `first_example`."""
        titles = [explainer.model.card.title for explainer in self.explainers.values()]
        return {
            "models": [
                self._model_entry(explainer, repeated=explainer.model.card.title in titles[:place])
                for place, explainer in enumerate(self.explainers.values())
            ],
            "examples": [_example_entry(example) for example in self.examples.values()],
            "opening": {
                "picture": {"example": self.first_example.id},
                "model": opening_view["model"],
                "method": opening_view["method"],
                "length": DEFAULT_LENGTH,
                "view": opening_view,
            },
            "max_bytes": MAX_BYTES,
            "max_question": MAX_QUESTION_LENGTH,
        }

    def _model_entry(self, explainer: Explainer, repeated: bool) -> dict[str, Any]:
        model, card = explainer.model, explainer.model.card
        return {
            "id": model.name,
            "title": model.name if repeated else card.title,
            "scope": card.scope,
            "classes": list(zip(card.class_ids, card.labels, strict=True)),
            "has_examples": any(example.model == model.name for example in self.examples.values()),
            "methods": [_method_entry(method) for method in methods_of(model)],
        }


def credited(explanation: Explanation, example: Example) -> Explanation:
    """A licence that asks for credit asks for it in exports too."""
    return replace(explanation, caption=replace(explanation.caption, credit=example.credit))


def _method_entry(method: Method) -> dict[str, Any]:
    return {
        "name": method.name,
        "title": method.title,
        "classifiers": [(name, CLASSIFIER_TITLES[name]) for name in method.classifiers],
        # Corrections carry over between methods that answer the same questions with Yes or No.
        "corrects": method.answerer.part_name("questions") if method.answerer.binary else None,
    }


def _example_entry(example: Example) -> dict[str, Any]:
    content = io.BytesIO()
    CENTRE.cut(load_picture(example.path), THUMBNAIL_SIDE).save(content, "JPEG", quality=80)
    fields = {name: getattr(example, name) for name in ("id", "model", "label", "credit", "source")}
    return fields | {"thumbnail": data_url(content.getvalue(), "image/jpeg")}
