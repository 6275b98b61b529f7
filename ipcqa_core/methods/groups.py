"""When no species is likely but its group is, the group is said first."""

from torch import Tensor

from ipcqa_core.methods.record import Guess, Lead
from ipcqa_core.models.model import Model

LIKELY_SPECIES, LIKELY_GROUP = 0.6, 0.7


def lead_of(model: Model, verdict: Guess, probabilities: Tensor) -> Lead:
    """`probabilities` is (C,)."""
    if verdict.species is None or verdict.confidence >= LIKELY_SPECIES:
        return Lead(verdict.label, verdict.confidence)
    group = verdict.species.group
    shares = {model.card.labels[n]: float(probabilities.numpy()[n]) for n in model.groups[group]}
    if (total := sum(shares.values())) < LIKELY_GROUP:
        return Lead(verdict.label, verdict.confidence)
    names = sorted(shares, key=lambda label: -shares[label])[:2]
    if all(name.endswith(ending := f" {group.title()}") for name in names):
        names = [name.removesuffix(ending) for name in names]
    return Lead(f"{'An' if group[0] in 'aeiou' else 'A'} {group}: {' or '.join(names)}", min(total, 1), is_group=True)
