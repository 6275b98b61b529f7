import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.numpy import save_file
from torch import nn

from ipcqa_core.vision.eight_bit import sums_are_exact
from ipcqa_core.vision.runtime import Recipe, Runner
from ipcqa_train.fit.ranges import fit_ranges

WIDTH = 64


@pytest.fixture
def errors(tmp_path, monkeypatch):
    """Of a network's 8-bit form on `inputs`, as a share of its output's spread, after ranges are fitted on `seen`."""
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: tmp_path)
    if not sums_are_exact():  # as weights of 7 bits, which cannot overflow
        monkeypatch.setattr("ipcqa_core.vision.eight_bit.WEIGHT_LIMIT", 63)

    @torch.no_grad()
    def measure(network, seen, inputs):
        recipe = Recipe("network", lambda: network, (seen[:1],), [[1, -1, WIDTH]])
        save_file(fit_ranges(recipe, seen[:, None].numpy()), tmp_path / "ranges")
        found, expected = Runner(replace(recipe, ranges=tmp_path / "ranges"), "int8")(inputs), network(inputs)
        return float((found - expected).std() / expected.std(dim=1).mean())

    return measure


@pytest.mark.parametrize("seed", range(3))
def test_channels_of_any_size_and_offset_keep_their_share(errors, seed):
    torch.manual_seed(seed)
    sizes, layer = 10 ** (3 * torch.rand(WIDTH) - 1), nn.Linear(WIDTH, 32)
    layer.weight.data /= sizes
    seen, inputs = ((torch.randn(count, 50, WIDTH) + 5) * sizes for count in (40, 1))
    assert 1e-3 < errors(layer, seen, inputs) < 0.03


def test_what_the_measured_pictures_never_showed_is_not_clipped(errors):
    torch.manual_seed(0)
    seen, inputs = torch.randn(40, 50, WIDTH), torch.randn(1, 50, WIDTH)
    seen[..., 0], inputs[..., 0] = -5, 20 * torch.rand(50)
    assert 1e-3 < errors(nn.Sequential(nn.GELU(), nn.Linear(WIDTH, 32)), seen, inputs) < 0.03


def test_a_processor_whose_sums_overflow_computes_in_floats():
    limits = dict.fromkeys(("OV_CPU_MAX_ISA", "ONEDNN_MAX_CPU_ISA"), "AVX2") | {"IPCQA_PRECISION": ""}
    code = "from ipcqa_core.vision.device import choose_precision; print(choose_precision())"
    chosen = subprocess.check_output([sys.executable, "-c", code], env=os.environ | limits, text=True)
    assert chosen == "float32\n"
