"""The routes that are added to Gradio's, replaced or closed. Unlike its own, ours notice a caller who hangs up."""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic_core import from_json, to_json
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipcqa_core.errors import PictureError
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.ui.link_preview import CARD_ROUTE, OwnPreview
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.uploads import NoRoom, Upload, Uploads
from ipcqa_core.ui.visitors import Visitor, address_of
from ipcqa_core.vision.pictures import MAX_BYTES

STALLED_SECONDS = 60
REQUEST_BYTES = 2**20  # of anything but an upload
FORM_BYTES = 2**14  # allowed for what surrounds the file
# The page sends its pictures inline, so nothing needs these: they read or write files, or fetch addresses.
CLOSED_ROUTES = tuple(
    f"/gradio_api/{route}" for route in ("file", "proxy", "deep_link", "process_recording", "component_server")
)


def app_settings(service: Service) -> dict[str, Any]:
    """For Gradio's FastAPI app, where these routes come first."""

    async def respond(request: Request) -> Response:
        visitor = Visitor(address_of(request), request.query_params.get("session", ""), request.is_disconnected)
        fields = from_json(await request.body() or b"{}")  # `SmallJson` has checked it
        return Response(to_json(await service.respond(fields, visitor)), media_type="application/json")

    async def upload(request: Request) -> Response:
        try:
            with service.uploads.arriving(address_of(request)) as arriving:
                return await _receive(request, service.uploads, arriving)
        except NoRoom as error:
            return _refusal(507, str(error))
        except PictureError as error:
            return _refusal(413, str(error))

    async def card(request: Request) -> Response:
        picture = {"example": request.query_params.get("example", "")}
        fields = {"action": "export", "format": "png", "picture": picture, "length": DEFAULT_LENGTH}
        reply = await service.respond(fields, Visitor(address_of(request), "", request.is_disconnected))
        if "error" in reply:
            return _refusal(404, reply["error"])
        return Response(base64.b64decode(reply["result"]["base64"]), media_type="image/png")

    @asynccontextmanager
    async def sweeping(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(service.uploads.keep_sweeping())
        yield
        task.cancel()

    routes = [Route(f"/gradio_api/{handler.__name__}", handler, methods=["POST"]) for handler in (respond, upload)]
    middleware = [Middleware(ClosedRoutes), Middleware(SmallJson), Middleware(OwnPreview, service.catalogue)]
    return {"routes": [*routes, Route(CARD_ROUTE, card)], "middleware": middleware, "lifespan": sweeping}


async def _receive(request: Request, uploads: Uploads, upload: Upload) -> Response:
    """Gradio's protocol. Until the file is whole it has no name on disk, so a cut upload leaves nothing."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await asyncio.wait_for(request.receive(), STALLED_SECONDS)
        if (size := size + len(message.get("body", b""))) > MAX_BYTES + FORM_BYTES:
            raise PictureError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MB.")
        uploads.grow(upload, size)
        return message

    try:
        async with Request(request.scope, counted).form(max_files=1) as form:
            if not isinstance(file := form.get("files"), UploadFile):
                return _refusal(400, 'Send one file, in the form field "files".')
            return JSONResponse([str(await uploads.store(upload, file.filename or "", file.file))])
    except (ClientDisconnect, TimeoutError):
        return _refusal(400, "The upload was cut off. Please try again.")


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class ClosedRoutes:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        closed = scope["type"] == "http" and any(route in scope["path"] for route in CLOSED_ROUTES)
        await (PlainTextResponse("This app serves no files.", 403) if closed else self.app)(scope, receive, send)


class SmallJson:
    """Every body but an upload's, on Gradio's routes too, which would read any amount and overflow on deep nesting."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].endswith("/gradio_api/upload"):
            return await self.app(scope, receive, send)
        request, body = Request(scope, lambda: asyncio.wait_for(receive(), STALLED_SECONDS)), bytearray()
        too_large = _refusal(413, f"The request is too large: the limit is {REQUEST_BYTES // 2**20} MB.")
        if int(request.headers.get("content-length", 0)) > REQUEST_BYTES:
            return await too_large(scope, receive, send)
        try:
            async for piece in request.stream():
                body += piece
                if len(body) > REQUEST_BYTES:
                    return await too_large(scope, receive, send)
            from_json(body or b"{}")
        except (ValueError, ClientDisconnect, TimeoutError):
            return await _refusal(400, "The request is not JSON, or is nested too deeply.")(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, replay, send)
