"""Keeps callers to files that they uploaded. Gradio also takes web addresses and paths on the server."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.data_classes import FileData
from gradio.utils import get_upload_folder
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ipcqa_core.errors import PictureError

SWEEP_SECONDS, KEEP_SECONDS = 300, 2700
ONLY_UPLOADS = "Only uploaded files are accepted, and they are deleted within an hour. Upload the picture again."
# The page sends its pictures inline, so nothing needs these: they read files, or fetch addresses.
CLOSED_ROUTES = tuple(f"/gradio_api/{route}" for route in ("file", "proxy", "deep_link", "process_recording"))


@contextmanager
def private_upload_folder() -> Iterator[None]:
    """Gradio's own folder is shared by every app and user on the machine, and outlives them."""
    parent = os.environ.get("GRADIO_TEMP_DIR")
    if parent:
        os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="ipcqa-", dir=parent or None, ignore_cleanup_errors=True) as folder:
        os.environ["GRADIO_TEMP_DIR"] = os.path.realpath(folder)
        try:
            yield
        finally:
            os.environ["GRADIO_TEMP_DIR"] = parent or ""


def uploaded_file(path: str) -> Path:
    try:
        real = Path(path).resolve()
        if real.is_relative_to(Path(get_upload_folder()).resolve()) and real.is_file():
            return real
    except (OSError, ValueError):
        pass  # not a path at all
    raise PictureError(ONLY_UPLOADS)


def guarded(component: Any) -> Any:
    """An input that fetches nothing, and hands on its value untouched: for a file, the path.

    Gradio downloads or copies whatever looks like a file in any input, before the handler runs. The methods are
    replaced on the instance because a subclass would make Gradio write a stub file into this package.
    """

    async def only_uploads(url_or_path: Any) -> str:
        try:
            return str(uploaded_file(str(url_or_path)))
        except PictureError as error:
            raise gr.Error(str(error), print_exception=False) from None

    component.async_move_resource_to_block_cache = only_uploads
    component.preprocess = lambda payload: payload.path if isinstance(payload, FileData) else payload
    return component


class ClosedRoutes:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        closed = scope["type"] == "http" and any(route in scope["path"] for route in CLOSED_ROUTES)
        await (PlainTextResponse("This app serves no files.", 403) if closed else self.app)(scope, receive, send)
