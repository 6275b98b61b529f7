"""Is the picture of a class that the model has? Its names compete with words for what it lacks."""

import torch
from torch import Tensor

from ipcqa_core.methods.record import Familiarity
from ipcqa_core.models.model import Model

# In CLIP's logits, chosen on the tuning half of the outside photos: `ipcqa audit --tuning --only birds,choice`.
LEAST_BIRD_MARGIN = 0.0
LEAST_SPECIES_MARGIN = -1.0
LEAST_SHARP_MARGIN = -1.0


def bird_margin(model: Model, embeddings: Tensor) -> Tensor:
    """The best name of any bird against the best of anything else, (B,). For a model with `other_birds`."""
    recogniser, things = model.weights.recogniser, len(model.card.outsiders)
    outside = recogniser.outsider_logits(embeddings)
    birds = torch.cat([recogniser.zero_shot(embeddings), outside[:, things:]], dim=1)
    return birds.amax(dim=1) - outside[:, :things].amax(dim=1)


def familiar(model: Model, embeddings: Tensor, sharp: bool = False) -> Tensor:
    """Shape (B,). `sharp` says that these are no thumbnails."""
    recogniser, card = model.weights.recogniser, model.card
    if card.unpictured:  # the training pictures say nothing of how those look
        known = recogniser.name_margin(embeddings) >= LEAST_SPECIES_MARGIN
    elif sharp and card.thumbnails and recogniser.name_trust:  # nor of sharp photos, where names are more reliable
        known = recogniser.name_margin(embeddings) >= LEAST_SHARP_MARGIN
    else:
        known = recogniser.familiar(embeddings)
    return known


def familiarity(model: Model, embedding: Tensor, sharp: bool) -> Familiarity:
    """Of one picture."""
    if familiar(model, embedding, sharp):
        return Familiarity.KNOWN
    if not model.card.other_birds:
        return Familiarity.UNKNOWN
    return Familiarity.UNKNOWN_BIRD if bird_margin(model, embedding) >= LEAST_BIRD_MARGIN else Familiarity.NOT_A_BIRD
