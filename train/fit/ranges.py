"""Measures what the encoders' layers take in, for their 8-bit form: `python -m ipcqa_train.fit.ranges FOLDER...`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image
from safetensors.numpy import save
from torch import Tensor

from ipcqa_assets import AUDITS
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.walking import files_under
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE
from ipcqa_core.vision.eight_bit import LEVELS, WEIGHT_LIMIT, products_of
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.patch_encoder import PatchEncoder, patch_inputs, patch_pixels
from ipcqa_core.vision.pictures import SUFFIXES, load_picture
from ipcqa_core.vision.runtime import Recipe
from ipcqa_core.vision.toolkit import core, openvino

PER_FOLDER = 70
HEADROOM = 1.1  # for pictures beyond those measured


def sample_pictures(folders: Iterable[Path]) -> Iterator[Image.Image]:
    """None that an audit names."""
    audited = "".join(path.read_text("utf-8") for path in AUDITS.glob("*.csv"))
    for folder in folders:
        paths = [path for path in files_under(folder) if path.suffix.lower() in SUFFIXES and path.name not in audited]
        yield from map(load_picture, Random(0).sample(paths, min(PER_FOLDER, len(paths))))


def fit_ranges(recipe: Recipe, inputs: Iterable[Sequence[Tensor]]) -> dict[str, np.ndarray]:
    """As `use_eight_bits` takes them."""
    products = products_of(model := recipe.converted())
    taps = openvino().Model([openvino().opset13.result(p.tokens) for p in products], model.get_parameters())
    network, seen, ranges = core().compile_model(taps, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}), [], {}
    for tensors in inputs:
        results = network([tensor.contiguous().numpy() for tensor in tensors])
        tokens = (results[number][0] for number in range(len(products)))
        seen.append([np.stack([x.min(axis=0), x.max(axis=0), x.mean(axis=0), (x * x).mean(axis=0)]) for x in tokens])
    for product, *summaries in zip(products, *seen, strict=True):
        lows, highs, means, squares = np.stack(summaries, axis=1)  # each (pictures, channels)
        mean, low, high = means.mean(axis=0), lows.min(axis=0), highs.max(axis=0)
        rows = [mean]
        if not product.follows_gelu:
            variance = (squares.mean(axis=0) - mean**2).clip(1e-10)
            step = best_steps(product.weight, HEADROOM * (high - low).clip(1e-2), variance)
            rows += [(low + high - LEVELS * step) / 2, step]
        ranges[product.key] = np.stack(rows).astype(np.float16)
    return ranges


def best_steps(weight: np.ndarray, span: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """A step for each input channel, no finer than its span allows, with the least expected error of the product.

    The steps are folded into the weights, so a fine step for one channel leaves its weights few levels.
    """
    strength, finest = np.square(weight).sum(axis=0), span / LEVELS

    def error(step: np.ndarray) -> float:
        weight_steps = np.abs(weight * step).max(axis=1) / WEIGHT_LIMIT
        return step**2 @ strength + np.square(weight_steps).sum() * (variance / step**2).sum()

    shapes = [variance**power / strength**0.25 for power in (0, 0.125, 0.25)]
    sizes = np.median(finest) * 2 ** np.arange(-1, 6, 0.5, dtype=np.float32)
    return min((np.maximum(finest, size * shape / np.median(shape)) for shape in shapes for size in sizes), key=error)


def main(folders: Iterable[Path]) -> None:
    pictures, clip = list(sample_pictures(folders)), Backbone(DEFAULT_BACKBONE, "float32")
    views = ([clip.normalise(clip.view(picture, WHOLE.pixels(picture.size)))[None]] for picture in pictures)
    patches = (patch_inputs(patch_pixels(picture, WHOLE)) for picture in pictures)
    for recipe, inputs in ((clip.recipe, views), (PatchEncoder("float32").recipe, patches)):
        assert recipe.ranges
        write_atomically(recipe.ranges, save(fit_ranges(recipe, inputs)))


if __name__ == "__main__":
    main(map(Path, sys.argv[1:]))
