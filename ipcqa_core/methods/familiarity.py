"""Is the picture of a class that the model has? Its names compete with words for what it lacks."""

import torch
from torch import Tensor

from ipcqa_core.methods.answering import OWN_QA
from ipcqa_core.methods.free.lexicon import SYNONYMS, facts_of
from ipcqa_core.methods.record import Familiarity
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.probe import Probe
from ipcqa_core.vision.regions import Regions


def shows_a_bird(model: Model, embeddings: Tensor) -> Tensor:
    """Whether the best name of any bird beats the best of anything else, (B,). For a bird model."""
    recogniser, things = model.weights.recogniser, len(model.card.outsiders)
    outside = recogniser.outsider_logits(embeddings)
    birds = torch.cat([recogniser.zero_shot(embeddings), outside[:, things:]], dim=1)
    return birds.amax(dim=1) - outside[:, :things].amax(dim=1) >= model.card.limits.bird_margin


def shows_another_animal(model: Model, embedding: Tensor) -> bool:
    """Whether that is the best of all names for one picture. Not a person, who may hold a bird."""
    recogniser, card = model.weights.recogniser, model.card
    best = int(torch.cat([recogniser.outsider_logits(embedding), recogniser.zero_shot(embedding)], dim=1).argmax())
    facts = facts_of(SYNONYMS.get(word := card.outsiders[best].lower(), word)) if best < len(card.outsiders) else {}
    return "animal" in facts and "person" not in facts


def _species_margin(model: Model, features: Features) -> Tensor:
    """The name of the whole case's species against those of all that the model lacks, (B,)."""
    weights, embeddings, limits = model.weights, features.embeddings, model.card.limits
    species = OWN_QA.whole_case(model, OWN_QA.scores(weights, features).sign()).argmax(dim=1, keepdim=True)
    name = weights.recogniser.zero_shot(embeddings).gather(1, species)[:, 0]
    likeness = weights.of("probe", Probe).likeness(required(features.regions, Regions).summary) - limits.usual_likeness
    bonus = (species[:, 0] < len(model.card.pictured)) * limits.likeness_weight * likeness
    return name - weights.recogniser.outsider_logits(embeddings).logsumexp(dim=1) + bonus


def familiar(model: Model, features: Features, sharp: bool = False) -> Tensor:
    """Shape (B,). `sharp` says that these are no thumbnails."""
    recogniser, embeddings, limits = model.weights.recogniser, features.embeddings, model.card.limits
    # The training pictures say little of classes with few or none, nor thumbnails of sharp photos.
    if limits.species_margin is not None:
        return shows_a_bird(model, embeddings) & (_species_margin(model, features) >= limits.species_margin)
    if sharp and model.card.thumbnails and recogniser.name_trust:
        return recogniser.name_margin(embeddings) >= limits.sharp_margin
    return recogniser.familiar(embeddings)


def familiarity(model: Model, features: Features, sharp: bool) -> Familiarity:
    """Of one picture."""
    if familiar(model, features, sharp):
        return Familiarity.KNOWN
    if not model.card.is_of_birds:
        return Familiarity.UNKNOWN
    return Familiarity.UNKNOWN_BIRD if shows_a_bird(model, features.embeddings) else Familiarity.NOT_A_BIRD
