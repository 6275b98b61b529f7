"""The `/explain` API. The only place that touches Gradio's internals, which tests/ui guards."""

from typing import Any

import gradio as gr
from gradio.context import LocalContext

from ipcqa_core.choosing import AUTO
from ipcqa_core.errors import IpcqaError
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.visitors import Visitor, address_of


def add_api(page: gr.Blocks, service: Service) -> None:
    default = "cub" if "cub" in service.catalogue.explainers else AUTO

    async def explain(
        request: gr.Request, image: Any, model: str = default, length: int = DEFAULT_LENGTH
    ) -> dict[str, Any]:
        """Classify an uploaded picture with `model` (or "auto"), and explain it in `length` yes/no questions."""
        path = image.get("path") if isinstance(image, dict) else image
        try:
            return await service.explain_upload(str(path), str(model), length, _visitor(page, request))
        except IpcqaError as error:
            raise gr.Error(str(error), print_exception=False) from None

    inputs = [
        gr.File(label="image", visible=False),
        gr.Textbox(default, label="model", visible=False),
        gr.Number(DEFAULT_LENGTH, label="length", visible=False),
    ]
    # No limit here: the service queues the work, and says "busy" when it is full.
    gr.Button(visible=False).click(explain, inputs, gr.JSON(visible=False), api_name="explain", concurrency_limit=None)
    page.preprocess_data = _untouched  # type: ignore[method-assign, assignment]


async def _untouched(_: Any, inputs: list[Any], *__: Any, **___: Any) -> list[Any]:
    """Gradio would download whatever looks like a web address in any input, and refuse a path without a reason."""
    if len(inputs) != 3:
        raise gr.Error("Send three values: the image, the model and the length.", print_exception=False)
    return list(inputs)


def _visitor(page: gr.Blocks, request: gr.Request) -> Visitor:
    http: Any = request.request
    event = page._queue.event_ids_to_events.get(LocalContext.event_id.get(None) or "")
    if event is None:  # a direct call, which waits on its own connection
        return Visitor(address_of(http), request.session_hash or "", http.is_disconnected)

    async def has_left() -> bool:
        return not event.alive  # Gradio notes that the caller stopped listening, but lets the job run

    # A call without a session is given its own, which would make each call a new visitor.
    return Visitor(address_of(http), "" if event.session_hash == event._id else event.session_hash, has_left)
