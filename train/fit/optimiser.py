"""The one gradient-descent loop, resumable where a run is long."""

import io
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.stored import Network

CHECKPOINT_SECONDS = 20.0


def minimise(
    title: str,
    rates: Mapping[Network, float],
    losses: Callable[[float], Iterator[Tensor]],
    steps: int,
    decay: float = 0.01,
    checkpoint: Path | None = None,
) -> None:
    """AdamW with a learning rate for each network.

    `losses(share of steps done)` draws data, and yields a loss for each update that it makes with them.
    """
    trained = [list(network.requires_grad_().parameters()) for network in rates]
    parameters = [tensor for tensors in trained for tensor in tensors]
    groups = [{"params": tensors} for tensors in trained]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=decay, fused=True)
    done = 0
    if checkpoint is not None and checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        for parameter, saved in zip(parameters, state["parameters"], strict=True):
            parameter.data.copy_(saved)
        optimiser.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["random"])
        done = state["done"]
    saved_at = time.monotonic()
    for step in tqdm(range(done, steps), title, total=steps, initial=done, leave=False, disable=None):
        for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
            group["lr"] = rate * min((step + 1) / (0.05 * steps), (steps - step) / (0.95 * steps), 1)
        for value in losses(step / steps):
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
        if checkpoint is not None and (step + 1 == steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
            content = io.BytesIO()
            state = {"parameters": parameters, "optimiser": optimiser.state_dict(), "random": torch.get_rng_state()}
            torch.save(state | {"done": step + 1}, content)
            write_atomically(checkpoint, content.getvalue())
            saved_at = time.monotonic()


def scaled_steps(most: int, pictures: int) -> int:
    """A few hundred pictures are learnt in far fewer steps than thousands."""
    return round(most * min(max(pictures / 4000, 0.2), 1))
