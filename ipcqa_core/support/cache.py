"""Where downloads, embeddings, language-model replies and checkpoints are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str, create: bool = True) -> Path:
    folder = Path(os.environ.get("IPCQA_CACHE") or platformdirs.user_cache_dir("ipcqa")) / name
    if create:
        folder.mkdir(parents=True, exist_ok=True)
    return folder
