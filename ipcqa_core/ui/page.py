"""The Gradio app: one component that holds the page, and the `/explain` API."""

import asyncio
import os
import signal
from collections.abc import Sequence
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from ipcqa_core.errors import IpcqaError, UsageError
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.folder import SHIPPED
from ipcqa_core.render.view import WEB, script_literal, sources
from ipcqa_core.ui import uploads
from ipcqa_core.ui.catalogue import PAGE_FILES, Catalogue, page_script
from ipcqa_core.ui.service import Service
from ipcqa_core.vision.pictures import MAX_BYTES


def build_page(service: Service) -> gr.Blocks:
    boot = service.catalogue.boot(asyncio.run(service.opening_view()))
    mount = f"mountApp(element.querySelector('.ipcqa'), {script_literal(boot)}, serverBackend(server, upload));"

    async def respond(request: Any) -> dict[str, Any]:
        return await service.respond(request)

    async def explain(image: str, model: str = SHIPPED[0], length: int = DEFAULT_LENGTH) -> dict[str, Any]:
        """Classify an uploaded picture, and explain the verdict with `length` yes/no questions."""
        try:
            return await service.explain_upload(str(image), str(model), length)
        except IpcqaError as error:
            raise gr.Error(str(error), print_exception=False) from None

    delete_cache = (uploads.SWEEP_SECONDS, uploads.KEEP_SECONDS)
    with gr.Blocks(title="ipcqa", analytics_enabled=False, delete_cache=delete_cache, fill_width=True) as page:
        gr.HTML(
            html_template='<div class="ipcqa"></div>',
            js_on_load=f"{page_script()}\n{mount}",
            server_functions=[respond],
            apply_default_css=False,
            padding=False,
        )
        inputs = [
            uploads.guarded(gr.File(label="image", visible=False)),
            uploads.guarded(gr.Textbox(SHIPPED[0], label="model", visible=False)),
            uploads.guarded(gr.Number(DEFAULT_LENGTH, label="length", visible=False)),
        ]
        # No limit here: the service queues the work, and says "busy" when it is full.
        gr.Button(visible=False).click(
            explain, inputs, gr.JSON(visible=False), api_name="explain", concurrency_limit=None
        )
    return page


def serve(own_models: Sequence[str | os.PathLike[str]] = (), host: str | None = None, port: int | None = None) -> None:
    """Runs until interrupted. Gradio's environment variables give the defaults: loopback, from port 7860."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a plain `kill` also deletes the uploads
    with uploads.private_upload_folder():
        page = build_page(Service(Catalogue(own_models)))
        try:
            page.launch(
                server_name=host,
                server_port=port,
                max_file_size=MAX_BYTES,
                theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
                head=f"<style>{sources(WEB / 'style.css', PAGE_FILES / 'gradio.css')}</style>",
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                app_kwargs={"middleware": [Middleware(uploads.ClosedRoutes)]},
            )
        except OSError as error:
            raise UsageError(
                f"The page cannot start. Is the port in use? Choose another with --port. ({error})"
            ) from error
