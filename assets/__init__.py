"""The shipped models, ranges, tables, word lists, examples, audit labels and results. Installs as `ipcqa_assets`."""

import csv
from pathlib import Path

MODELS = (Path(__file__).parent / "models").resolve()
QUESTIONS = Path(__file__).parent / "questions"
SPECIES = QUESTIONS / "species.csv"
EXAMPLES = Path(__file__).parent / "examples"
OUTSIDERS = Path(__file__).parent / "outsiders"
WORDS = Path(__file__).parent / "words"
CLIP_RANGES = Path(__file__).parent / "ranges" / "clip.safetensors"
AUDITS = Path(__file__).parent / "audits"
RESULTS = Path(__file__).parent / "results"


def rows_of(path: Path) -> list[dict[str, str]]:
    """One of the CSV files here."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
