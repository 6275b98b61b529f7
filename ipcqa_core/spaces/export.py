"""Writes a Hugging Face Space that needs nothing from this installation."""

import io
import json
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from tqdm import tqdm

import ipcqa_assets
import ipcqa_core
from ipcqa_core.errors import UsageError
from ipcqa_core.gallery import Example
from ipcqa_core.models.folder import SHIPPED, model_files
from ipcqa_core.render.files import render
from ipcqa_core.render.layout import Layout
from ipcqa_core.render.results import LEADING, results_view
from ipcqa_core.render.scripts import document, script_literal
from ipcqa_core.render.view import view_of
from ipcqa_core.spaces.readme import readme
from ipcqa_core.support.files import check_replaceable, replacing_folder
from ipcqa_core.support.terminal import say
from ipcqa_core.ui.catalogue import Catalogue, credited, page_script, page_styles
from ipcqa_core.ui.link_preview import preview_tags
from ipcqa_core.ui.offer import OFFER_FILE, Offer
from ipcqa_core.ui.service import figure_view
from ipcqa_core.vision.checkpoints import WEIGHTS_FILE, extra_packages
from ipcqa_core.vision.patch_encoder import PATCH_WEIGHTS_FILE, REPOSITORY, REVISION
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import sight_of

MANIFEST = "ipcqa-space.json"  # the files that the export wrote
MAX_FILE_BYTES = 10_000_000  # larger files need the Hub's large-file storage
PREINSTALLED = {"gradio", "huggingface-hub", "spaces"}
TRAINING_ONLY = {"chardet", "openai", "scikit-learn"}
UNPINNED = {"torch", "torchvision"}  # ZeroGPU has its own list of versions
LOSSLESS_PIXELS = 1_000_000
CARD_PICTURE = "card.png"
EXAMPLES_ONLY = "This page shows examples only. To explain your own photos, get the full app: {}."
OUR_APP = "run “make demo” in a copy of ipcqa's source code"
MAKERS_APP = "ask this page's maker, who can export it with ipcqa"
# The Hub refuses a push with binary files outside large-file storage. An upload needs neither file.
GIT_FILES = {
    ".gitattributes": "".join(
        f"*.{suffix} filter=lfs diff=lfs merge=lfs -text\n" for suffix in ("safetensors", "jpg", "png", "webp", "ttf")
    ).encode(),
    ".gitignore": b"__pycache__/\n.gradio/\n",
}
Files = dict[str, bytes]


def space_files(offer: Offer, static: bool) -> Files:
    catalogue = Catalogue(offer)
    files = _static_files(catalogue) if static else _gradio_files(catalogue)
    if large := [name for name, content in files.items() if len(content) > MAX_FILE_BYTES]:
        raise UsageError(f"{large[0]} is over the 10 MB that a Space's file may have. Train with fewer questions.")
    return files | {MANIFEST: json.dumps(sorted(files), indent=0).encode()}


def export(folder: Path, offer: Offer, static: bool, force: bool) -> list[str]:
    check_replaceable(folder, MANIFEST, "an export", force)
    files = space_files(offer, static) | GIT_FILES
    earlier = json.loads((folder / MANIFEST).read_bytes()) if (folder / MANIFEST).exists() else []
    with replacing_folder(folder, dropping=[folder / name for name in earlier]) as fresh:
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_bytes(content)
    return list(files)


def _gradio_files(catalogue: Catalogue) -> Files:
    assets = [Path(ipcqa_assets.__file__), *ipcqa_assets.WORDS.iterdir(), *ipcqa_assets.OUTSIDERS.iterdir()]
    assets.append(ipcqa_assets.CLIP_RANGES)
    assets += [] if catalogue.only else ipcqa_assets.RESULTS.glob("*.json")
    code = Path(ipcqa_core.__file__).parent.rglob("*")
    files = _package_files(ipcqa_core, code) | _package_files(ipcqa_assets, assets) | _offered_files(catalogue)
    backbones = dict.fromkeys(explainer.model.card.backbone for explainer in catalogue.explainers.values())
    extras = sorted({package for backbone in backbones for package in extra_packages(backbone)})
    settings = {
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": "3.12",
        "app_file": "app.py",
        "preload_from_hub": [
            *(f"{b.repository} {WEIGHTS_FILE} {b.revision}" for b in backbones),
            f"{REPOSITORY} {PATCH_WEIGHTS_FILE} {REVISION}",
        ],
    }
    return files | {
        "app.py": Path(__file__).with_name("app.txt").read_bytes(),
        "requirements.txt": "".join(f"{line}\n" for line in [*_requirements(), *extras]).encode(),
        "README.md": readme(catalogue, settings),
    }


def _package_files(package: ModuleType, paths: Iterable[Path]) -> Files:
    root = Path(str(package.__file__)).parent
    names = [path.relative_to(root) for path in sorted(paths) if path.is_file()]
    return {
        f"{package.__name__}/{name.as_posix()}": (root / name).read_bytes()
        for name in names
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def _offered_files(catalogue: Catalogue) -> Files:
    """What `Offer.from_export` reads. Each model's folder is whole, also where shipped models share a file."""
    models, examples = {f"models/{name}": folder for name, folder in catalogue.folders.items()}, []
    files = {f"{place}/{path.name}": path.read_bytes() for place in models for path in model_files(models[place])}
    for example in catalogue.examples.values():
        suffix, content = _without_metadata(example)
        files[path := f"examples/{example.id}{suffix}"] = content
        examples.append(vars(example) | {"path": path})
    offer = {"title": catalogue.title, "only": catalogue.only, "models": list(models), "examples": examples}
    return files | {OFFER_FILE: json.dumps(offer, indent=1).encode()}


def _without_metadata(example: Example) -> tuple[str, bytes]:
    """The suffix and the content. A small picture keeps its pixels, because there a JPEG's errors would show."""
    if not example.is_own:  # the gallery is stored without metadata
        return example.path.suffix, example.path.read_bytes()
    picture, content = load_picture(example.path), io.BytesIO()
    small = picture.width * picture.height <= LOSSLESS_PIXELS
    picture.save(content, "PNG" if small else "JPEG", quality=95)
    return ".png" if small else ".jpg", content.getvalue()


def _requirements() -> list[str]:
    lines = [line for line in metadata.requires("ipcqa") or [] if "extra ==" not in line]
    named = {re.split(r"[<>=!~ ]", line)[0].replace("_", "-").lower(): line for line in lines}
    return [
        name if name in UNPINNED else line for name, line in named.items() if name not in PREINSTALLED | TRAINING_ONLY
    ]


def _static_files(catalogue: Catalogue) -> Files:
    def data_file(name: str, value: Any) -> Files:
        return {f"data/{name}.js": f"ipcqaFiles[{script_literal(name)}] = {script_literal(value)};\n".encode()}

    if not catalogue.examples:
        raise UsageError("A static Space shows only examples, so it needs some. Pass --examples with a folder of them.")
    shown = {model for example in catalogue.examples.values() for model in catalogue.models_for(example)}
    for name in sorted(catalogue.explainers.keys() - shown - set(SHIPPED)):
        say(f"No example opens in the model {name}, so the static page will not show it. Pass --examples with some.")
    files: Files = {}
    if not catalogue.only:
        files |= data_file("results", results_view())
        for kind in ("svg", "pdf"):
            files |= data_file(f"chart.{kind}", figure_view(kind, list(LEADING)))
            files |= data_file(f"all.{kind}", figure_view(kind, []))
    for example in tqdm(catalogue.examples.values(), "Explaining the examples", disable=None):
        sight = sight_of(example.path)
        for model in catalogue.models_for(example):
            explainer = catalogue.explainers[model]
            first, *others = (explainer.explain(sight, method=method) for method in explainer.methods)
            view = view_of(first)
            views = [view, *(view_of(other, photo=Layout.of(other) != Layout.of(first)) for other in others)]
            files |= data_file(f"{example.id}.{model}", views)
            if model == example.model and example == catalogue.first_example:
                opening, files[CARD_PICTURE] = view, render(credited(first, example), "png")
    notice = EXAMPLES_ONLY.format(MAKERS_APP if catalogue.has_own_model else OUR_APP)
    code = page_script("root", catalogue.boot(opening) | {"examples_only": notice})
    index = document(catalogue.title, page_styles(), code, preview_tags(catalogue, CARD_PICTURE))
    settings = {"sdk": "static", "app_file": "index.html"}
    return files | {"index.html": index.encode(), "README.md": readme(catalogue, settings)}
