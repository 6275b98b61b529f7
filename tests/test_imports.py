"""Imports point one way, inside functions too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each may import those before it.
LAYERS = [
    *("errors", "support", "vision", "answerers", "classifiers", "queriers", "models", "methods", "render"),
    *("explanation", "explainer", "choosing", "gallery", "explain_command", "train", "ui", "spaces", "cli", "__main__"),
]
HEAVY = {"gradio": {"ui"}, "openai": {"train"}, "matplotlib": {"render", "train"}}
FILES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(".__init__"): path
    for folder, package in (("ipcqa_core", "ipcqa_core"), ("train", "ipcqa_train"))
    for path in (ROOT / folder).rglob("*.py")
    if path != ROOT / "ipcqa_core" / "__init__.py"
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


def layer(module):
    return "train" if module.startswith("ipcqa_train") else module.split(".")[1]


IMPORTS = {module: set(imported(path)) for module, path in FILES.items()}
PAIRS = [(module, other) for module, others in IMPORTS.items() for other in others]


def test_there_is_no_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= FILES.keys()


def test_no_layer_imports_a_later_one():
    assert [(a, b) for a, b in PAIRS if b in FILES and LAYERS.index(layer(b)) > LAYERS.index(layer(a))] == []
    assert [(a, b) for a, b in PAIRS if b in FILES and layer(b) == "train" and layer(a) not in ("train", "cli")] == []


def test_large_libraries_stay_in_their_packages():
    assert [(a, b) for a, b in PAIRS if layer(a) not in HEAVY.get(b.split(".")[0], LAYERS)] == []
