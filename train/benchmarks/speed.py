"""The library's speed, against stock open_clip and scikit-learn."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import open_clip
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from sklearn.linear_model import orthogonal_mp_gram

from ipcqa_core.explainer import Explainer
from ipcqa_core.gallery import gallery
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import METHODS
from ipcqa_core.models.model import Model
from ipcqa_core.vision.checkpoints import stock_model
from ipcqa_core.vision.device import choose_precision
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.pictures import load_picture
from ipcqa_train.benchmarks.figures import Figure, median_seconds
from ipcqa_train.data.encoding import encode
from ipcqa_train.data.folders import Item

FOLDER_PICTURES, STOCK_BATCH, SIGNALS = 48, 16, 10_000


def photos(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    """Different JPEG files, cut from the gallery."""
    paths = [folder / f"{size[0]}-{number}.jpg" for number in range(count)]
    for number, (path, example) in enumerate(zip(paths, itertools.cycle(gallery()), strict=False)):
        ImageOps.fit(load_picture(example.path), size, bleed=0.2 * number / count).save(path, quality=90)
    return paths


def measure() -> Iterator[Figure]:
    explainer = Explainer.load("cub")
    yield Figure(f"Processor, computing in {choose_precision()}", torch.get_num_threads(), "threads")
    with tempfile.TemporaryDirectory() as folder:
        yield from _embedding(explainer, Path(folder))
    yield from _pursuit(explainer.model)


def _embedding(explainer: Explainer, folder: Path) -> Iterator[Figure]:
    backbone = explainer.backbone
    model = stock_model(backbone.identity).to(backbone.device)
    preprocess = open_clip.image_transform(backbone.resolution, is_train=False)

    @torch.no_grad()
    def stock(paths: list[Path]) -> None:
        for start in range(0, len(paths), STOCK_BATCH):
            pixels = torch.stack([preprocess(Image.open(path)) for path in paths[start : start + STOCK_BATCH]])
            model.encode_image(pixels.to(backbone.device)).cpu()

    def one_photo(size: tuple[int, int]) -> Figure:
        paths = photos(folder, 1, size)
        ours, theirs = median_seconds(lambda: explainer.explain(paths[0], 20), lambda: stock(paths), rounds=11)
        return Figure(
            f"One {size[0]}×{size[1]} photo to 20 steps", 1000 * ours, "ms", "stock, only embedding", 1000 * theirs
        )

    yield from map(one_photo, ((1024, 768), (4000, 3000)))
    paths, caches = (
        photos(folder, FOLDER_PICTURES, (500, 375)),
        (Path(tempfile.mkdtemp(dir=folder)) for _ in itertools.count()),
    )
    items = [Item(path, "") for path in paths]
    ours, theirs = median_seconds(
        lambda: encode(items, backbone, explainer.model.weights.locator, {}, next(caches)),
        lambda: stock(paths),
        rounds=3,
        warm_up=False,
    )
    yield Figure(f"Embedding a folder of {len(paths)}", ours, "s", "stock, batched", theirs)


def _pursuit(model: Model) -> Iterator[Figure]:
    """On draws from the normal distribution of CUB's training embeddings."""
    space = model.weights.space
    variances, axes = torch.linalg.eigh(space.covariance)
    noise = torch.randn(SIGNALS, len(variances), generator=torch.Generator().manual_seed(0))
    signals = F.normalize(space.mean + noise * variances.clamp_min(0).sqrt() @ axes.T)
    method = METHODS["ip-omp-clip"]
    seen = method.observe(model, Features(signals))
    ours, theirs = median_seconds(
        lambda: ask_many(model, method, seen),
        lambda: orthogonal_mp_gram(space.gram.numpy(), space.dot_products(signals).T.numpy(), n_nonzero_coefs=20),
        rounds=3,
        warm_up=False,
    )
    yield Figure(
        f"The paper's IP-OMP querier, length 20, {SIGNALS:,} pictures", ours, "s", "orthogonal_mp_gram", theirs
    )
