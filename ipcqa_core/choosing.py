"""Which model suits a picture."""

import os
from collections.abc import Sequence
from typing import Self

from ipcqa_core.explainer import Explainer
from ipcqa_core.methods.familiarity import shows_a_bird, shows_another_animal
from ipcqa_core.models.folder import SHIPPED
from ipcqa_core.vision.focus import focus_on
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.pictures import PictureSource
from ipcqa_core.vision.sight import Sight, sight_of

AUTO = "auto"


class Chooser:
    """Chooses among models. Their explainers share what was encoded, so pass them all the same `Sight`."""

    def __init__(self, explainers: Sequence[Explainer]) -> None:
        self.explainers = list(explainers)

    @classmethod
    def load(cls, *models: str | os.PathLike[str]) -> Self:
        """Open these models, or by default the shipped ones. Raises ModelError if one cannot be used."""
        return cls([Explainer.load(model) for model in models or SHIPPED])

    def choose(self, image: PictureSource | Sight, crop: Crop | None = None) -> Explainer:
        """The model that has the picture's class, or else the one that comes nearest.

        A user's own model goes first if the picture is familiar to it. Any bird goes to the bird model with the most
        species, and a thumbnail to a model that was trained on thumbnails.

        Raises
        ------
        PictureError
            If the picture cannot be read.
        """
        if len(self.explainers) == 1:
            return self.explainers[0]
        sight = sight_of(image, crop)
        own = [e for e in self.explainers if not e.model.card.data_set and e.is_familiar(sight)]
        birds = [e for e in self.explainers if e.model.card.is_of_birds]
        others = [e for e in self.explainers if e not in birds]
        if sight.is_thumbnail and (small := [e for e in others if e.model.card.thumbnails]):
            birds, others = [], small
        widest = max(birds, key=lambda e: len(e.model.card.labels), default=None)
        if not own and widest and (not others or _finds_a_bird(widest, sight)):
            return widest
        return max(own or others, key=lambda e: _fit(e, sight))

    def better_than(self, explainer: Explainer, sight: Sight) -> str | None:
        """The name of a model that knows the picture's class, if this one does not, or names it less exactly."""
        chosen, card = self.choose(sight), explainer.model.card
        if chosen.model.card == card or not chosen.is_familiar(sight):
            return None
        if not explainer.is_familiar(sight):
            return chosen.model.name
        best_name = chosen.model.weights.recogniser.zero_shot(chosen.focus(sight).features.embeddings).argmax()
        lacks_it = chosen.model.card.class_ids[int(best_name)] not in card.class_ids
        return chosen.model.name if card.data_set and chosen.model.card.is_of_birds and lacks_it else None


def _finds_a_bird(explainer: Explainer, sight: Sight) -> bool:
    """In a picture of another animal there is no search: its eyes and legs would each be looked at as a small bird."""
    if shows_another_animal(explainer.model, focus_on(sight, explainer.backbone, None).features.embeddings):
        return False
    return bool(shows_a_bird(explainer.model, explainer.focus(sight).features.embeddings))


def _fit(explainer: Explainer, sight: Sight) -> tuple[bool, float]:
    """Whether it is familiar, then how well the model's best class name describes it."""
    names = explainer.model.weights.recogniser.zero_shot(explainer.focus(sight).features.embeddings)
    return explainer.is_familiar(sight), float(names.max())
