from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.linear_model import orthogonal_mp_gram

from ipcqa_core.queriers.base import ask_questions
from ipcqa_core.queriers.ip_omp import PaperQuerier
from ipcqa_core.queriers.pursuit import Pursuit, sparse_codes

SEEDS = range(5)


def problem(seed, atoms=40, width=24, signals=6):
    generator = torch.Generator().manual_seed(seed)
    # A shared direction makes the atoms correlated, as CLIP's are.
    dictionary = F.normalize(torch.randn(atoms, width, generator=generator, dtype=torch.double) + 0.8)
    return dictionary, F.normalize(torch.randn(signals, width, generator=generator, dtype=torch.double))


def pursue(gram, correlations, length, normalise=True):
    """The shipped querier's choices. Without `normalise`, plain OMP on the same kernel."""
    space = SimpleNamespace(gram=gram, dot_products=lambda _: correlations)
    querier = PaperQuerier(SimpleNamespace(embeddings=None, binary=False), space, length)
    if not normalise:
        querier.merits = lambda: querier.pursuit.residual.abs()
    return ask_questions(querier, torch.ones(correlations.shape), length).questions


def left_over(chosen, vector):
    return vector - chosen.T @ np.linalg.lstsq(chosen.T, vector, rcond=None)[0] if len(chosen) else vector


def literal_ip_omp(atoms, signal, length):
    chosen = []
    for _ in range(length):
        residual = left_over(atoms[chosen], signal)
        gains = {
            index: abs(atom @ residual) / np.linalg.norm(left_over(atoms[chosen], atom))
            for index, atom in enumerate(atoms)
            if index not in chosen
        }
        chosen.append(max(gains, key=gains.get))
    return chosen


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_literal_least_squares(seed):
    atoms, signals = problem(seed)
    expected = [literal_ip_omp(atoms.numpy(), signal, 12) for signal in signals.numpy()]
    assert pursue(atoms @ atoms.T, signals @ atoms.T, 12).tolist() == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_omp_agrees_with_scikit_learn(seed):
    atoms, signals = problem(seed)
    gram, correlations = atoms @ atoms.T, signals @ atoms.T
    chosen = pursue(gram, correlations, 10, normalise=False)
    ours = torch.zeros(len(signals), len(atoms)).scatter(1, chosen, sparse_codes(atoms, signals, chosen)[:, -1])
    assert np.allclose(ours, orthogonal_mp_gram(gram.numpy(), correlations.T.numpy(), n_nonzero_coefs=10).T, atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_codes_are_the_least_squares_fit_at_every_length(seed):
    atoms, signals = problem(seed)
    chosen = pursue(atoms @ atoms.T, signals @ atoms.T, 8)
    codes = sparse_codes(atoms, signals, chosen)
    for length in range(1, 9):
        expected = torch.linalg.lstsq(atoms[chosen[:, :length]].mT, signals[..., None]).solution[..., 0]
        assert torch.allclose(codes[:, length - 1, :length].double(), expected, atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_retargeting_equals_having_had_the_other_signal(seed):
    atoms, signals = problem(seed)
    gram, first, second = atoms @ atoms.T, signals @ atoms.T, signals.flip(0) @ atoms.T
    moved, direct = Pursuit(gram, first, 4), Pursuit(gram, second, 4)
    for atom in pursue(gram, first, 4).T:
        moved.add(atom)
        direct.add(atom)
    moved.retarget(second)
    assert torch.allclose(moved.residual, direct.residual)


def test_goes_on_without_repeats_when_the_space_is_used_up():
    atoms, signals = problem(0, atoms=15, width=4)
    chosen = pursue(atoms @ atoms.T, signals @ atoms.T, 15)
    assert chosen.sort().values.tolist() == [list(range(15))] * len(signals)
    assert sparse_codes(atoms, signals, chosen).isfinite().all()


def test_a_signal_is_treated_alike_in_any_batch():
    atoms, signals = problem(1, signals=600)
    gram, correlations = atoms @ atoms.T, signals @ atoms.T
    assert torch.equal(pursue(gram, correlations, 10)[300:301], pursue(gram, correlations[300:301], 10))
