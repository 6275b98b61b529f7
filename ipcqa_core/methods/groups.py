"""When no species is likely but its group is, the group is said first."""

from torch import Tensor

from ipcqa_core.methods.record import Guess, Lead
from ipcqa_core.models.model import Model


def lead_of(model: Model, verdict: Guess, probabilities: Tensor) -> Lead:
    """`probabilities` is (C,)."""
    if verdict.species is None or verdict.confidence >= model.card.limits.likely_species:
        return Lead(verdict.label, verdict.confidence)
    group = verdict.species.group
    shares = {model.card.labels[n]: float(probabilities.numpy()[n]) for n in model.groups[group]}
    if (total := sum(shares.values())) < model.card.limits.likely_group:
        return Lead(verdict.label, verdict.confidence)
    names = sorted(shares, key=lambda label: -shares[label])[:2]
    if all(name.endswith(ending := f" {group.title()}") for name in names):
        names = [name.removesuffix(ending) for name in names]
    return Lead(f"{'An' if group[0] in 'aeiou' else 'A'} {group}: {' or '.join(names)}", min(total, 1), is_group=True)
