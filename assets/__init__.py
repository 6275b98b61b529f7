"""The shipped models, question tables and example pictures. Installs as `ipcqa_assets`."""

from pathlib import Path

MODELS = Path(__file__).parent / "models"
QUESTIONS = Path(__file__).parent / "questions"
EXAMPLES = Path(__file__).parent / "examples"
