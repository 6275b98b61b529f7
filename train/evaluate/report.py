"""`ipcqa evaluate` and `ipcqa report`."""

import json
import re
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ipcqa_core.errors import UsageError
from ipcqa_core.methods.registry import find_method, methods_of
from ipcqa_core.models.folder import load_model, locate
from ipcqa_core.support.cache import cache_folder
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.terminal import printable, say
from ipcqa_train.data.attributes import find_attributes, read_attributes
from ipcqa_train.data.data_sets import download
from ipcqa_train.data.sources import split_for_evaluation, without_patches
from ipcqa_train.evaluate.methods import check_backbone, evaluate
from ipcqa_train.evaluate.sections import all_sections, model_sections

BENCHMARKS = ("cub", "cifar10", "cifar100")
_MARKED = re.compile(r"(<!-- tables -->\n).*(<!-- end of tables -->)", re.DOTALL)


def evaluate_model(
    name: str, embeddings: Path | None, data: Path | None = None, attributes: Path | None = None, methods: str = ""
) -> dict[str, Any]:
    model, wanted = load_model(name), methods.replace(",", " ").split()
    chosen = methods_of(model) if wanted in ([], ["all"]) else [find_method(model, method) for method in wanted]
    test = split_for_evaluation(model, locate(name), data, embeddings)
    wanted_names = [method.name for method in chosen]
    chosen = chosen if test.features.regions or not model.weights.locator else without_patches(chosen)
    if embeddings:
        check_backbone(model, test)
    folder = attributes or find_attributes(
        data, embeddings and embeddings.parent / "cub", cache_folder("data", create=False) / "cub"
    )
    human = read_attributes(folder, model.card.class_ids) if folder and model.card.data_set == "cub" else None
    left_out = [name for name in wanted_names if name not in {method.name for method in chosen}]
    return evaluate(model, test, chosen, human) | {"left_out": left_out}


def print_evaluation(result: dict[str, Any]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 160
    for section in model_sections(result):
        table = Table(*section.header, title=Text(printable(section.title)), title_justify="left", box=box.SIMPLE_HEAD)
        for row in section.rows:
            table.add_row(*row)
        console.print(table, Text(section.note, "dim"), "")


def write_report(
    out: Path, page: Path | None, data: Path | None, embeddings: Path | None, attributes: Path | None
) -> None:
    from ipcqa_core.render.curves import accuracy_figure

    if page and not _MARKED.search(page.read_text("utf-8")):
        raise UsageError(f"{page} needs the lines <!-- tables --> and <!-- end of tables -->.")
    results = {}
    for name in BENCHMARKS:
        say(f"Evaluating {name}.")
        results[name] = evaluate_model(name, embeddings, data / name if data else download(name), attributes)
    sections = all_sections(results)
    write_atomically(out / "figure3.png", accuracy_figure(results, "png"))
    write_atomically(out / "results.json", json.dumps(results).encode() + b"\n")
    write_atomically(
        out / "tables.json", json.dumps([vars(section) for section in sections], indent=0).encode() + b"\n"
    )
    if page:
        tables = "\n".join(section.markdown() for section in sections)
        write_atomically(page, _MARKED.sub(lambda m: f"{m[1]}\n{tables}\n{m[2]}", page.read_text("utf-8")).encode())
    say(f"Wrote figure3.png, results.json and tables.json to {out}.")
