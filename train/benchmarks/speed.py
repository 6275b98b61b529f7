"""The library's speed, against stock open_clip and scikit-learn."""

import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import open_clip
import timm
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from sklearn.linear_model import orthogonal_mp_gram

from ipcqa_core.choosing import AUTO, Chooser
from ipcqa_core.explain_command import Options, explain_files
from ipcqa_core.gallery import gallery
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import METHODS
from ipcqa_core.models.folder import load_model
from ipcqa_core.models.model import Model
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE, stock_model, weights_path
from ipcqa_core.vision.device import choose_device, choose_precision, native_float
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.hub import checkpoint_path
from ipcqa_core.vision.patch_encoder import ARCHITECTURE, PATCH_WEIGHTS_FILE, REPOSITORY, REVISION
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import sight_of
from ipcqa_train.benchmarks.figures import Figure, median_seconds

STOCK_SCRIPT = """
import sys, open_clip, torch, PIL.Image
model, _, preprocess = open_clip.create_model_and_transforms(sys.argv[1], sys.argv[2])
with torch.no_grad():
    model.encode_image(preprocess(PIL.Image.open(sys.argv[3]))[None])
"""
FOLDER_PICTURES, STOCK_BATCH, SIGNALS = 38, 19, 10_000
USUAL, ROUNDS, BIRD_MODELS = (1024, 768), 11, ("birds", "cub")
# In oneDNN's words: without bfloat16, without AVX-512 too, and without 8-bit sums too.
INSTRUCTION_SETS = ("AVX512_CORE_VNNI", "AVX2_VNNI", "AVX2")


def photos(folder: Path, count: int, size: tuple[int, int], birds: bool | None = None) -> list[Path]:
    """Different JPEG files, cut from the gallery: from its birds, from its other pictures, or from all."""
    examples = [example for example in gallery() if birds in (None, example.model in BIRD_MODELS)]
    paths = [folder / f"{size[0]}-{birds}-{number}.jpg" for number in range(count)]
    folder.mkdir(exist_ok=True)
    for number, (path, example) in enumerate(zip(paths, itertools.cycle(examples), strict=False)):
        ImageOps.fit(load_picture(example.path), size, bleed=0.1 * number / count).save(path, quality=90)
    return paths


def small_subject(path: Path) -> Path:
    """12 megapixels, of which the bird's photo is a thirtieth."""
    bird = load_picture(gallery()[0].path)
    scene = bird.resize((4000, 3000), box=(0, 0, bird.width / 6, bird.height / 8))
    scene.paste(ImageOps.contain(bird, (640, 640)), (2900, 500))
    scene.save(path, quality=90)
    return path


def measure() -> Iterator[Figure]:
    yield from measure_library()
    with tempfile.TemporaryDirectory() as folder:
        yield _whole_process(photos(Path(folder), 1, USUAL)[0])
    yield from _pursuit(load_model("cub"))


def measure_library() -> Iterator[Figure]:
    yield Figure(f"Computing in {choose_precision()} and {native_float()}", torch.get_num_threads(), "threads")
    with tempfile.TemporaryDirectory() as folder:
        yield from _explaining(Chooser.load(), Path(folder))


def measure_processors() -> Iterator[Figure]:
    """With the kernels that lesser processors get, for the stock libraries too."""
    command = [sys.executable, "-m", "ipcqa_core", "benchmark", "--only", "library", "--json"]
    for limit in INSTRUCTION_SETS:
        settings = dict.fromkeys(("OV_CPU_MAX_ISA", "ONEDNN_MAX_CPU_ISA"), limit)
        if limit.startswith("AVX2"):
            settings |= {"ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
        for fields in json.loads(subprocess.check_output(command, env=os.environ | settings)):
            del fields["ratio"]
            yield Figure(**fields | {"work": f"{limit}: {fields['work']}"})


def _explaining(chooser: Chooser, folder: Path) -> Iterator[Figure]:
    """With the model chosen for each picture, as on the page and the command line. Each round has another photo."""
    device, clip = choose_device(), stock_model(DEFAULT_BACKBONE)
    path, preprocess = checkpoint_path(REPOSITORY, PATCH_WEIGHTS_FILE, REVISION), open_clip.image_transform(224, False)
    dino = timm.create_model(ARCHITECTURE, img_size=224, pretrained=True, pretrained_cfg_overlay={"file": str(path)})
    encoders = [clip.to(device).encode_image, dino.to(device).eval()]

    @torch.no_grad()
    def stock(*paths: Path, count: int = 1) -> None:
        for start in range(0, len(paths), STOCK_BATCH):
            pixels = torch.stack([preprocess(Image.open(path)) for path in paths[start : start + STOCK_BATCH]])
            for encoder in encoders[:count]:
                encoder(pixels.to(device)).cpu()

    def explain(path: Path) -> None:
        chooser.choose(sight := sight_of(path)).explain(sight, 20)

    def explain_folder(path: Path) -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            explain_files(AUTO, [str(path)], Options(as_csv=True))

    def in_turn(job: Callable[[Path], None], paths: list[Path]) -> Callable[[], None]:
        return partial(next, map(job, itertools.cycle(paths)))

    usual = photos(folder, ROUNDS, USUAL, birds=True)
    for title, paths in {
        "A 1024×768 photo of a bird, file to 20 steps": usual,
        "The same for 4000×3000": photos(folder, ROUNDS, (4000, 3000), birds=True),
        "The same for 1024×768 without a bird": photos(folder, ROUNDS, USUAL, birds=False),
    }.items():
        ours, theirs = median_seconds(in_turn(explain, paths), in_turn(stock, paths), rounds=ROUNDS)
        yield Figure(title, 1000 * ours, "ms", "stock CLIP, embedding", 1000 * theirs)
    wide = partial(explain, small_subject(folder / "wide.jpg"))
    ours, theirs = median_seconds(wide, in_turn(explain, usual), rounds=ROUNDS)
    yield Figure("A 4000×3000 photo with a small subject", 1000 * ours, "ms", "the 1024×768 photos", 1000 * theirs)
    photos(folder / "first", 4, (500, 375))
    explain_folder(folder / "first")  # loads the encoders for many pictures, as stock's are loaded
    for title, birds in (("birds", True), ("mixed photos", None)):
        paths = photos(folder / title, FOLDER_PICTURES, (500, 375), birds)
        jobs = partial(explain_folder, folder / title), partial(stock, *paths, count=2)
        ours, theirs = median_seconds(*jobs, rounds=1, warm_up=False)
        yield Figure(f"A folder of {len(paths)} {title}", ours, "s", "stock CLIP and timm, batched", theirs)


def _whole_process(photo: Path) -> Figure:
    stock = [sys.executable, "-c", STOCK_SCRIPT, DEFAULT_BACKBONE.architecture, weights_path(DEFAULT_BACKBONE), photo]
    commands: list[list[Any]] = [[sys.executable, "-m", "ipcqa_core", "explain", photo], stock]
    jobs = (partial(subprocess.run, command, check=True, capture_output=True) for command in commands)
    ours, theirs = median_seconds(*jobs, rounds=3)
    return Figure("ipcqa explain on one photo, whole process", ours, "s", "a script with stock open_clip", theirs)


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
