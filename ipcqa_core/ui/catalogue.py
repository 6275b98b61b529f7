"""What a page starts from: its script, its models and its examples."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from PIL import ImageOps

from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation
from ipcqa_core.gallery import Example, gallery
from ipcqa_core.methods.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.methods.registry import CLASSIFIER_TITLES, Method, methods_of
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.folder import SHIPPED, load_model, locate
from ipcqa_core.render.view import data_url, renderer, sources
from ipcqa_core.vision.pictures import MAX_BYTES, load_picture

THUMBNAIL_SIDE = 124
PAGE_FILES = Path(__file__).parent / "web"


def page_script() -> str:
    return renderer() + sources(*sorted(PAGE_FILES.glob("*.js")))


class Catalogue:
    def __init__(self, own_models: Sequence[str | os.PathLike[str]] = ()) -> None:
        self.explainers: dict[str, Explainer] = {}
        self.folders: dict[str, Path] = {}
        for folder in dict.fromkeys(map(locate, [*SHIPPED, *own_models])):
            names = (folder.name if number == 1 else f"{folder.name}-{number}" for number in count(1))
            name = next(name for name in names if name not in self.explainers)
            self.explainers[name], self.folders[name] = Explainer(replace(load_model(folder), name=name)), folder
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
        "corrects": ("attributes" if method.answerer.supervised else "questions") if method.answerer.binary else None,
    }


def _example_entry(example: Example) -> dict[str, Any]:
    content = io.BytesIO()
    ImageOps.fit(load_picture(example.path), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)).save(content, "JPEG", quality=80)
    fields = {name: getattr(example, name) for name in ("id", "model", "label", "credit", "source")}
    return fields | {"thumbnail": data_url(content.getvalue(), "image/jpeg")}
