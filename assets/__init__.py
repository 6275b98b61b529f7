"""The shipped models, question tables, word lists, example pictures and results. Installs as `ipcqa_assets`."""

from pathlib import Path

MODELS = Path(__file__).parent / "models"
QUESTIONS = Path(__file__).parent / "questions"
EXAMPLES = Path(__file__).parent / "examples"
OUTSIDERS = Path(__file__).parent / "outsiders"
RESULTS = Path(__file__).parent / "results"
