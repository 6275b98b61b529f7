"""How much a No is worth showing. People learn more from what is there than from what is not."""

import torch

from ipcqa_core.methods.loop import ask
from ipcqa_core.methods.registry import DEFAULT_METHOD, METHODS
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.belief import Trust

SURE_FROM, SALIENCE_WEIGHT = 1.2, 0.5  # chosen on held-out pictures, for agreement with people at little cost
NO_WEIGHTS, LEAST_YES_SHARE = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25), 0.65
SPARE_YES_SHARE = 0.12  # classes without pictures get fewer Yes answers than the pictures at hand


def fit_trust(model: Model, seen: Observation) -> Trust:
    """The highest weight at which most of the default explanation's answers are Yes."""
    method = METHODS[DEFAULT_METHOD]
    for no_weight in NO_WEIGHTS:
        trust = Trust(*map(torch.tensor, (no_weight, SURE_FROM, SALIENCE_WEIGHT)))
        trial = model.with_weights(trust=trust)
        shown = ask(trial, method, seen, length=min(DEFAULT_LENGTH, method.max_length(model)))
        if (shown.values > 0).float().mean() >= LEAST_YES_SHARE + SPARE_YES_SHARE * bool(model.card.unpictured):
            break
    return trust
