"""Orthogonal matching pursuit on a Gram matrix, for a batch of signals at once.

Shapes throughout the package: B pictures, Q questions, C classes, T steps, D embedding dimensions.
"""

import torch
from torch import Tensor

# An atom with less than this share of its squared length left lies in the span of the chosen ones.
SPENT = 1e-6
# Rows per pass: the working set then stays in the processor's cache.
CHUNK = 256


class Pursuit:
    """One Gram-Schmidt step per chosen atom, so one run gives every length."""

    def __init__(self, gram: Tensor, correlations: Tensor, steps: int) -> None:
        self.gram = gram
        self.residual = correlations.clone()  # (B, Q): <atom, residual>
        self.remaining = gram.diagonal().repeat(len(correlations), 1)  # (B, Q): |atom less its projection|²
        self._floor = gram.diagonal() * SPENT + torch.finfo(gram.dtype).tiny
        self._basis = gram.new_empty(len(correlations), steps, len(gram))  # <orthonormal direction, atom>
        self._chosen: list[tuple[Tensor, Tensor]] = []  # each step's atom and inverse length, both (B, 1)

    def gains(self) -> Tensor:
        """IP-OMP's criterion with its sign, <d, r> / |d⊥|. Shape (B, Q)."""
        return self.remaining.clamp_min(self._floor).rsqrt_().mul_(self.residual)

    def add(self, atom: Tensor, active: Tensor | None = None) -> None:
        """Project out one atom per signal, (B,). Signals that are not `active` stay as they are."""
        done, index = len(self._chosen), atom[:, None]
        row = self.gram[atom]
        if done:
            basis = self._basis[:, :done]
            overlaps = basis.gather(2, index[:, None].expand(-1, done, 1))  # (B, done, 1)
            row -= (overlaps.mT @ basis)[:, 0]
        left = self.remaining.gather(1, index)
        usable = left > self._floor[index]
        scale = torch.where(usable if active is None else usable & active[:, None], left.rsqrt(), 0)
        self._basis[:, done] = row.mul_(scale)
        self._chosen.append((index, scale))
        self.residual.addcmul_(row, self.residual.gather(1, index) * scale, value=-1)
        self.remaining.addcmul_(row, row, value=-1)

    def retarget(self, correlations: Tensor) -> None:
        """Go on as if the atoms so far had been chosen for other signals."""
        self.residual = correlations.clone()
        for step, (index, scale) in enumerate(self._chosen):
            self.residual.addcmul_(self._basis[:, step], self.residual.gather(1, index) * scale, value=-1)


def best(merit: Tensor) -> Tensor:
    """The first maximum of each row. NumPy's argmax is vectorised, and several times faster than torch's."""
    return torch.from_numpy(merit.numpy().argmax(axis=1))


def sparse_codes(atoms: Tensor, signals: Tensor, chosen: Tensor) -> Tensor:
    """Least-squares coefficients at every length: row k of (B, T, T) fits the first k + 1 chosen atoms."""
    used, chosen = chosen.unique(return_inverse=True)  # one picture needs few of the atoms
    atoms = atoms[used].double()
    gram = (atoms @ atoms.T)[chosen[:, :, None], chosen[:, None]]
    correlations = (signals.double() @ atoms.T).gather(1, chosen)
    identity = torch.eye(chosen.shape[1], dtype=torch.double)
    # The leading blocks of a Cholesky factor's inverse are the inverses for the shorter lengths.
    factor = torch.linalg.cholesky(gram + 1e-10 * identity)
    inverse = torch.linalg.solve_triangular(factor, identity, upper=False)
    return (inverse * (inverse @ correlations[:, :, None])).cumsum(dim=1).float()
