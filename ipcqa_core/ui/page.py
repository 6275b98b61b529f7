"""The Gradio app: one component that holds the page, and the `/explain` API."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gradio as gr
from PIL import Image

from ipcqa_core.errors import UsageError
from ipcqa_core.ui.api import add_api
from ipcqa_core.ui.catalogue import PAGE_FILES, Catalogue, page_script, page_styles
from ipcqa_core.ui.offer import Offer
from ipcqa_core.ui.routes import app_settings
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.uploads import private_uploads
from ipcqa_core.vision.pictures import MAX_BYTES

# A plain `kill`, and a closed terminal. Windows has only the first.
ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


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


def _load_encoders(catalogue: Catalogue) -> None:
    """Those that the opening example did not need. A failure comes up again, to the visitor who needs that one."""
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
    with ThreadPoolExecutor(1) as background, private_uploads() as uploads:
        page = build_page(service := Service(Catalogue(offer), uploads))
        try:
            page.launch(server_name=host, server_port=port, prevent_thread_lock=True, **launch_settings(service))
        except OSError as error:
            raise UsageError(
                f"The page cannot start. Is the port in use? Choose another with --port. ({error})"
            ) from error
        background.submit(_load_encoders, service.catalogue)
        page.block_thread()
