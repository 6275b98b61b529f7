"""The Gradio app: one component that holds the page, and the `/explain` API."""

import asyncio
import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gradio as gr
from PIL import Image

from ipcqa_core.errors import BackboneError, UsageError
from ipcqa_core.support.scratch import remove
from ipcqa_core.ui.api import add_api
from ipcqa_core.ui.catalogue import PAGE_FILES, Catalogue, page_script, page_styles
from ipcqa_core.ui.offer import Offer
from ipcqa_core.ui.routes import app_settings
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.uploads import private_uploads
from ipcqa_core.ui.visitors import trusted_proxies
from ipcqa_core.vision.pictures import MAX_BYTES

# A plain `kill`, a closed terminal, and Ctrl-Break on Windows.
ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
CONSOLE_CLOSES = 2  # Windows' first event after Ctrl-C and Ctrl-Break; logging off and shutting down follow


def build_page(service: Service) -> gr.Blocks:
    boot = service.catalogue.boot(asyncio.run(service.opening_view()))
    with gr.Blocks(title=service.catalogue.title, analytics_enabled=False, fill_width=True) as page:
        gr.HTML(
            html_template='<div class="ipcqa"></div>',
            js_on_load=page_script("element.querySelector('.ipcqa')", boot),
            apply_default_css=False,
            padding=False,
        )
        add_api(page, service)
    return page.queue(max_size=service.capacity)  # on ZeroGPU the default is 1


def launch_settings(service: Service) -> dict[str, Any]:
    return {
        "max_file_size": MAX_BYTES,
        "max_threads": service.capacity + 1,  # calls beyond it wait in Gradio's own queue, where nobody takes turns
        "theme": gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        "head": f"<style>{page_styles(PAGE_FILES / 'gradio.css')}</style>",
        "favicon_path": PAGE_FILES / "icon.svg",
        "footer_links": [],
        "run_history": False,
        "enable_monitoring": False,
        "ssr_mode": False,
        "app_kwargs": app_settings(service),
    }


def _interrupt(*_: object) -> None:
    for number in ENDINGS:  # a closing terminal signals twice, which would cut the deleting short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def removed_if_console_closes(folder: Path) -> Iterator[None]:
    """Windows ends the process as soon as its handlers return, before the main thread could act on a signal."""
    if sys.platform != "win32":
        yield
        return

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)
    def handler(event: int) -> bool:
        if event >= CONSOLE_CLOSES:
            remove(folder)
        return False

    ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)


def launch(page: gr.Blocks, service: Service, host: str | None, port: int | None) -> str:
    """Returns the page's address. Gradio takes these settings only from the environment."""
    # It calls itself at launch, and would do so through the system's proxy.
    with patch.dict(os.environ, NO_PROXY="*", no_proxy="*", FORWARDED_ALLOW_IPS=trusted_proxies()):
        try:
            return page.launch(
                server_name=host, server_port=port, prevent_thread_lock=True, **launch_settings(service)
            )[1]
        except OSError as error:
            raise UsageError(
                f"The page cannot start. Is the port in use? Choose another with --port. ({error})"
            ) from error


def _prepare_encoders(catalogue: Catalogue) -> None:
    first, *others = catalogue.explainers.values()
    first.prepare()
    for explainer in others:
        with suppress(BackboneError):  # it comes up again, to the visitor who needs that one
            explainer.prepare()


def _warm_up(catalogue: Catalogue) -> None:
    """What the opening example did not need."""
    explainers = list(catalogue.explainers.values())
    if not catalogue.first_example:
        explainers[0].look(Image.new("RGB", (224, 224)))
    for backbone in dict.fromkeys(explainer.backbone for explainer in explainers):
        backbone.embed_texts(["a"])


def serve(offer: Offer | None = None, host: str | None = None, port: int | None = None) -> None:
    """Runs until interrupted. Gradio's environment variables give the defaults: loopback, from port 7860."""
    for number in ENDINGS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    _prepare_encoders(catalogue := Catalogue(offer))
    with ThreadPoolExecutor(1) as background, private_uploads() as uploads, removed_if_console_closes(uploads.folder):
        page = build_page(service := Service(catalogue, uploads))
        launch(page, service, host, port)
        background.submit(_warm_up, catalogue)
        page.block_thread()
