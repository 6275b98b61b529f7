"""What a page starts from: its script, its models and its examples."""

import io
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from PIL import ImageOps

from ipcqa_core.choosing import AUTO, Chooser
from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation
from ipcqa_core.gallery import Example, gallery
from ipcqa_core.methods.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.methods.registry import CLASSIFIER_TITLES, DEFAULT_METHOD, GAME_METHOD, PAPER_METHOD, Method, methods_of
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.folder import SHIPPED, load_model, locate
from ipcqa_core.render.scripts import bundle, data_url, script_literal, styles
from ipcqa_core.support.names import plain
from ipcqa_core.ui.offer import Offer
from ipcqa_core.vision.framing import MIN_CROP
from ipcqa_core.vision.pictures import MAX_BYTES, load_picture

THUMBNAIL_SIDE = 124
PAGE_FILES = Path(__file__).parent / "web"
TITLE, TAGLINE = "ipcqa", "Twenty Questions about your picture"
DESCRIPTION = (
    "An image classifier that shows its reasons: a few yes/no questions, with the answers pinned on the photo."
)
OWN_DESCRIPTION = "An image classifier that names {}, and shows its reasons: a few yes/no questions."
OPENING_EXAMPLE = "common_kingfisher"
# A preset's example is shown in place of one whose class no model with those methods has.
PRESETS = [
    {
        "id": "figure4",
        "title": "Yes/No against SparseCode",
        "about": "The paper's Figure 4. The same questions, answered once with Yes or No and once with a coefficient.",
        "methods": [PAPER_METHOD, "ip-omp-sparsecode"],
        "example": "cat",
    },
    {
        "id": "blind",
        "title": "Looking against blind",
        "about": "The same answerer. One chooses its questions knowing every answer, the other only those so far.",
        "methods": [DEFAULT_METHOD, GAME_METHOD],
    },
    {
        "id": "ours",
        "title": "The paper against ours",
        "about": "The paper rebuilds CLIP's summary of the picture. Ours sums up all of its answers.",
        "methods": [PAPER_METHOD, DEFAULT_METHOD],
        "example": "rock_wren",
    },
]


def page_script(root: str, boot: dict[str, Any]) -> str:
    """Mounts the page in the element that the expression `root` gives."""
    return f"{bundle(PAGE_FILES / 'app.js')}.mountApp({root}, {script_literal(boot)});"


def page_styles(*more: Path) -> str:
    return styles(PAGE_FILES / "page.css", *more)


class Catalogue:
    def __init__(self, offer: Offer | None = None) -> None:
        offer = offer or Offer()
        self.explainers: dict[str, Explainer] = {}
        self.folders: dict[str, Path] = {}
        for folder in dict.fromkeys(map(locate, offer.models)):
            names = (folder.name if number == 1 else f"{folder.name}-{number}" for number in count(1))
            name = next(name for name in names if name not in (AUTO, *self.explainers))
            self.explainers[name], self.folders[name] = Explainer(replace(load_model(folder), name=name)), folder
        self.has_own_model = not set(self.folders.values()) <= set(map(locate, SHIPPED))
        examples = self._gallery() if offer.examples is None else map(self._with_model, offer.examples)
        self.examples = {example.id: example for example in examples}
        self.first_example = self.examples.get(OPENING_EXAMPLE) or next(iter(self.examples.values()), None)
        cards = [explainer.model.card for explainer in self.explainers.values()]
        self.only, self.tagline = offer.only, TAGLINE
        self.title = offer.title or (cards[0].title if offer.only else TITLE)
        self.description = OWN_DESCRIPTION.format(", or ".join(c.scope for c in cards)) if offer.only else DESCRIPTION

    def _gallery(self) -> list[Example]:
        names = {folder: name for name, folder in self.folders.items()}
        return [replace(entry, model=name) for entry in gallery() if (name := names.get(locate(entry.model)))]

    def _with_model(self, example: Example) -> Example:
        """A user's picture opens in their model if that has its class, and otherwise where an upload would."""
        if example.model:
            return example
        for name, explainer in self.explainers.items():
            if not explainer.model.card.data_set and plain(example.label) in map(plain, explainer.model.card.labels):
                return replace(example, model=name)
        return replace(example, model=Chooser(list(self.explainers.values())).choose(example.path).model.name)

    def boot(self, opening_view: dict[str, Any] | None) -> dict[str, Any]:
        """What the page starts from. `opening_view` explains `first_example`, if there is one."""
        titles = [explainer.model.card.title for explainer in self.explainers.values()]
        return {
            "title": self.title,
            "tagline": self.tagline,
            "description": self.description,
            "presets": PRESETS,
            "results": not self.only,
            "models": [
                self._model_entry(explainer, repeated=explainer.model.card.title in titles[:place])
                for place, explainer in enumerate(self.explainers.values())
            ],
            "examples": [self._example_entry(example) for example in self.examples.values()],
            "opening": {
                "picture": {"example": self.first_example.id} if self.first_example else {},
                "length": DEFAULT_LENGTH,
                "view": opening_view,
            },
            "min_crop": MIN_CROP,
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
            "stand_in": self.stand_in(model.name),
            "plays": GAME_METHOD in card.methods,
            "methods": [_method_entry(method) for method in methods_of(model)],
        }

    def stand_in(self, name: str) -> str | None:
        """For the methods that this model lacks: one that has more of them, for some of the same classes."""
        card = self.explainers[name].model.card
        for other, explainer in self.explainers.items():
            theirs = explainer.model.card
            if len(theirs.methods) > len(card.methods) and set(theirs.class_ids) <= set(card.class_ids):
                return other
        return None

    def models_for(self, example: Example) -> list[str]:
        """Its own model, and that model's stand-in unless it is known to lack the example's class."""
        stand_in = self.stand_in(example.model)
        if stand_in and (example.is_own or example.label in self.explainers[stand_in].model.card.labels):
            return [example.model, stand_in]
        return [example.model]

    def _example_entry(self, example: Example) -> dict[str, Any]:
        content = io.BytesIO()
        ImageOps.fit(load_picture(example.path), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)).save(content, "JPEG", quality=80)
        fields = {name: getattr(example, name) for name in ("id", "label", "credit", "source")}
        return fields | {"models": self.models_for(example), "thumbnail": data_url(content.getvalue(), "image/jpeg")}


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
