"""Writes a Hugging Face Space that needs nothing from this installation."""

import io
import json
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from huggingface_hub import SpaceCardData
from tqdm import tqdm

import ipcqa_assets
import ipcqa_core
from ipcqa_core.errors import UsageError
from ipcqa_core.models.folder import HELD_OUT_FILE, SHIPPED, model_files
from ipcqa_core.render.files import render
from ipcqa_core.render.layout import Layout
from ipcqa_core.render.results import LEADING, results_view
from ipcqa_core.render.scripts import document, script_literal
from ipcqa_core.render.view import view_of
from ipcqa_core.support.files import check_replaceable, replacing_folder
from ipcqa_core.ui.catalogue import Catalogue, credited, page_script, page_styles
from ipcqa_core.ui.link_preview import preview_tags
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
EXAMPLES_ONLY = (
    "This page shows examples only. To explain your own photos, get the full app: "
    "run “make demo” in a copy of ipcqa's source code."
)
Files = dict[str, bytes]


def space_files(own_models: Sequence[Path], static: bool) -> Files:
    if static and own_models:
        raise UsageError(
            "A static Space only shows the gallery, which has no pictures for your model. Leave out --static."
        )
    catalogue = Catalogue(own_models)
    files = _static_files(catalogue) if static else _gradio_files(catalogue)
    if large := [name for name, content in files.items() if len(content) > MAX_FILE_BYTES]:
        raise UsageError(f"{large[0]} is over the 10 MB that a Space's file may have. Train with fewer questions.")
    return files | {MANIFEST: json.dumps(sorted(files), indent=0).encode()}


def export(folder: Path, own_models: Sequence[Path], static: bool, force: bool) -> list[str]:
    check_replaceable(folder, MANIFEST, "an export", force)
    files = space_files(own_models, static)
    earlier = json.loads((folder / MANIFEST).read_bytes()) if (folder / MANIFEST).exists() else []
    with replacing_folder(folder, dropping=[folder / name for name in earlier]) as fresh:
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_bytes(content)
    return list(files)


def _gradio_files(catalogue: Catalogue) -> Files:
    files = _package_files(ipcqa_core) | _package_files(ipcqa_assets)
    files |= {
        f"ipcqa_assets/examples/{e.model}/{e.path.name}": _without_metadata(e.path) for e in catalogue.examples.values()
    }
    for name, folder in catalogue.folders.items():
        if name not in SHIPPED:
            files |= {f"models/{name}/{path.name}": path.read_bytes() for path in model_files(folder)}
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
        "README.md": _readme(catalogue, settings),
    }


def _package_files(package: ModuleType) -> Files:
    """All of it, so that no list has to keep up with what the page reads."""
    root = Path(str(package.__file__)).parent
    names = [path.relative_to(root) for path in sorted(root.rglob("*")) if path.is_file()]
    return {
        f"{package.__name__}/{name.as_posix()}": (root / name).read_bytes()
        for name in names
        if not any(part.startswith(".") or part in ("__pycache__", HELD_OUT_FILE) for part in name.parts)
    }


def _without_metadata(path: Path) -> bytes:
    """The same pixels, so that the Space explains an example just as this installation does."""
    content = io.BytesIO()
    if path.suffix == ".jpg":  # downloads are stored without metadata already
        return path.read_bytes()
    load_picture(path).save(content, path.suffix[1:], lossless=True)
    return content.getvalue()


def _requirements() -> list[str]:
    lines = [line for line in metadata.requires("ipcqa") or [] if "extra ==" not in line]
    named = {re.split(r"[<>=!~ ]", line)[0].replace("_", "-").lower(): line for line in lines}
    return [
        name if name in UNPINNED else line for name, line in named.items() if name not in PREINSTALLED | TRAINING_ONLY
    ]


def _static_files(catalogue: Catalogue) -> Files:
    def data_file(name: str, value: Any) -> Files:
        return {f"data/{name}.js": f"ipcqaFiles[{script_literal(name)}] = {script_literal(value)};\n".encode()}

    files, opening = data_file("results", results_view()), {}
    for kind in ("svg", "pdf"):
        files |= data_file(f"chart.{kind}", figure_view(kind, list(LEADING)))
        files |= data_file(f"all.{kind}", figure_view(kind, []))
    for example in tqdm(catalogue.examples.values(), "Explaining the gallery", disable=None):
        sight = sight_of(example.path)
        for model in catalogue.models_for(example):
            explainer = catalogue.explainers[model]
            first, *others = (explainer.explain(sight, method=method) for method in explainer.methods)
            view = view_of(first)
            views = [view, *(view_of(other, photo=Layout.of(other) != Layout.of(first)) for other in others)]
            files |= data_file(f"{example.id}.{model}", views)
            if example is catalogue.first_example and model == example.model:
                opening, files["card.png"] = view, render(credited(first, example), "png")
    code = page_script("root", catalogue.boot(opening) | {"examples_only": EXAMPLES_ONLY})
    index = document(catalogue.title, page_styles(), code, preview_tags(catalogue, "card.png"))
    settings = {"sdk": "static", "app_file": "index.html"}
    return files | {"index.html": index.encode(), "README.md": _readme(catalogue, settings)}


def _readme(catalogue: Catalogue, settings: dict[str, Any]) -> bytes:
    about = "An image classifier that plays Twenty Questions"
    front = SpaceCardData(title="ipcqa", emoji="🐦", short_description=about, license="mit", **settings)
    lines = [
        f"---\n{front.to_yaml()}\n---\n",
        "An image classifier that explains itself by playing Twenty Questions. The code is under the MIT licence.",
        catalogue.explainers["cub"].model.card.notice.replace("Trained", "The bird model was trained"),
        "",
        "Example pictures, each under its own licence:",
        "",
        *(f"- {example.label}: {example.credit}. {example.source}".rstrip() for example in catalogue.examples.values()),
    ]
    return "\n".join(lines).encode() + b"\n"
