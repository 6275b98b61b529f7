"""Is the picture of a class that the model has? Its names compete with words for what it lacks."""

import torch
from torch import Tensor

from ipcqa_core.methods.answering import REGION_QA
from ipcqa_core.methods.free.lexicon import SYNONYMS, facts_of
from ipcqa_core.methods.record import Familiarity
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.naming import Naming
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.regions import Regions

# In CLIP's logits, chosen on the tuning half of the outside photos: `ipcqa audit --tuning --only birds,choice`.
LEAST_BIRD_MARGIN, LEAST_SHARP_MARGIN, LEAST_SPECIES_MARGIN = 3.5, -2.25, -1.1
# CLIP knows many of CUB's names poorly, so a likeness to the training pictures makes up for that.
LIKENESS_WEIGHT, USUAL_LIKENESS = 14.0, 0.58


def shows_a_bird(model: Model, embeddings: Tensor) -> Tensor:
    """Whether the best name of any bird beats the best of anything else, (B,). For a model with `other_birds`."""
    recogniser, things = model.weights.recogniser, len(model.card.outsiders)
    outside = recogniser.outsider_logits(embeddings)
    birds = torch.cat([recogniser.zero_shot(embeddings), outside[:, things:]], dim=1)
    return birds.amax(dim=1) - outside[:, :things].amax(dim=1) >= LEAST_BIRD_MARGIN


def shows_another_animal(model: Model, embedding: Tensor) -> bool:
    """Whether that is the best of all names for one picture. Not a person, who may hold a bird."""
    recogniser, card = model.weights.recogniser, model.card
    best = int(torch.cat([recogniser.outsider_logits(embedding), recogniser.zero_shot(embedding)], dim=1).argmax())
    facts = facts_of(SYNONYMS.get(word := card.outsiders[best].lower(), word)) if best < len(card.outsiders) else {}
    return "animal" in facts and "person" not in facts


def _species_margin(model: Model, naming: Naming, features: Features) -> Tensor:
    """The believed species' name against those of all that the model lacks, (B,)."""
    weights, embeddings = model.weights, features.embeddings
    believed = REGION_QA.belief(weights, features, REGION_QA.scores(weights, features)).argmax(dim=1, keepdim=True)
    name = weights.recogniser.zero_shot(embeddings).gather(1, believed)[:, 0]
    likeness = naming.likeness(required(features.regions, Regions).summary) - USUAL_LIKENESS
    pictured = believed[:, 0] < len(model.card.pictured)
    return (
        name - weights.recogniser.outsider_logits(embeddings).logsumexp(dim=1) + pictured * LIKENESS_WEIGHT * likeness
    )


def familiar(model: Model, features: Features, sharp: bool = False) -> Tensor:
    """Shape (B,). `sharp` says that these are no thumbnails."""
    recogniser, embeddings = model.weights.recogniser, features.embeddings
    # The training pictures say nothing of classes without pictures, nor thumbnails of sharp photos.
    if naming := model.weights.naming:
        return shows_a_bird(model, embeddings) & (_species_margin(model, naming, features) >= LEAST_SPECIES_MARGIN)
    if sharp and model.card.thumbnails and recogniser.name_trust:
        return recogniser.name_margin(embeddings) >= LEAST_SHARP_MARGIN
    return recogniser.familiar(embeddings)


def familiarity(model: Model, features: Features, sharp: bool) -> Familiarity:
    """Of one picture."""
    if familiar(model, features, sharp):
        return Familiarity.KNOWN
    if not model.card.other_birds:
        return Familiarity.UNKNOWN
    return Familiarity.UNKNOWN_BIRD if shows_a_bird(model, features.embeddings) else Familiarity.NOT_A_BIRD
