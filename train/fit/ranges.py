"""Measures what CLIP's layers take in, for its 8-bit form: `python -m ipcqa_train.fit.ranges FOLDER...`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import save

from ipcqa_assets import AUDITS, CLIP_RANGES
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.walking import files_under
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE
from ipcqa_core.vision.eight_bit import LEVELS, SHIFT, WEIGHT_LIMIT, Product, products_of, use_eight_bits
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.pictures import SUFFIXES, load_picture
from ipcqa_core.vision.runtime import Recipe
from ipcqa_core.vision.toolkit import core, openvino

PER_FOLDER = 70
# For pictures beyond those measured, chosen by the cosine to float32 on other pictures. A norm bounds its outputs.
NORM_HEADROOM, ATTENTION_HEADROOM = 1.05, 1.5


def sample_pictures(folders: Iterable[Path]) -> Iterator[Image.Image]:
    """None that an audit names."""
    audited = "".join(path.read_text("utf-8") for path in AUDITS.glob("*.csv"))
    for folder in folders:
        paths = [path for path in files_under(folder) if path.suffix.lower() in SUFFIXES and path.name not in audited]
        yield from map(load_picture, Random(0).sample(paths, min(PER_FOLDER, len(paths))))


def fit_ranges(recipe: Recipe, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """As `use_eight_bits` takes them."""
    products = products_of(model := recipe.converted())
    taps = [*model.get_results(), *(openvino().opset13.result(product.tokens) for product in products)]
    network, exact, seen = _compiled(openvino().Model(taps, model.get_parameters())), [], []
    for one in inputs:
        output, *taken = network(one).to_tuple()
        exact.append(output)
        seen.append([np.stack([x.min(axis=0), x.max(axis=0), x.mean(axis=0), (x * x).mean(axis=0)]) for (x,) in taken])
    ranges = {p.key: _range(p, *np.stack(own, axis=1)) for p, *own in zip(products, *seen, strict=True)}
    use_eight_bits(model, ranges | {SHIFT: np.zeros(1)})
    network = _compiled(model)
    errors = np.concatenate([output - network(one)[0] for one, output in zip(inputs, exact, strict=True)])
    return ranges | {SHIFT: errors.reshape(-1, errors.shape[-1]).mean(axis=0)}


def _compiled(model: Any) -> Any:
    return core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def _range(product: Product, lows: np.ndarray, highs: np.ndarray, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Each argument is (pictures, channels)."""
    mean, source = means.mean(axis=0), product.tokens.get_type_name()
    if source in ("Gelu", "Swish"):
        return mean[None].astype(np.float16)
    room = NORM_HEADROOM if source == "Add" else ATTENTION_HEADROOM  # a norm ends in its bias
    low, high = (mean + room * (extreme - mean) for extreme in (lows.min(axis=0), highs.max(axis=0)))
    step = best_steps(product.weight, (high - low).clip(1e-2), (squares.mean(axis=0) - mean**2).clip(1e-10))
    return np.stack([mean, step, (low + high - LEVELS * step) / 2]).astype(np.float16)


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
    clip = Backbone(DEFAULT_BACKBONE, "float32")
    views = (clip.view(picture, WHOLE.pixels(picture.size)) for picture in sample_pictures(folders))
    write_atomically(CLIP_RANGES, save(fit_ranges(clip.recipe, [clip.normalise(view)[None].numpy() for view in views])))


if __name__ == "__main__":
    main(map(Path, sys.argv[1:]))
