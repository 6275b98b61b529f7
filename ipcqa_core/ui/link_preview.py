"""What a chat or a feed shows for a link to the page. Those read the HTML as it is served, and run no script."""

import html
import re
from urllib.parse import urlencode, urljoin

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipcqa_core.ui.catalogue import Catalogue

CARD_ROUTE = "/gradio_api/card.png"
_GRADIOS_TAGS = re.compile(rb'<meta\s+(?:property="og:|name="twitter:)[^>]*>')


def preview_tags(catalogue: Catalogue, picture_address: str | None) -> str:
    texts = {"title": f"{catalogue.title}: {catalogue.tagline}", "description": catalogue.description}
    texts |= {"image": picture_address} if picture_address else {}
    tags = [
        ("name", "description", catalogue.description),
        ("name", "twitter:card", "summary_large_image" if picture_address else "summary"),
        *(("property", f"og:{name}", text) for name, text in texts.items()),
        ("property", "og:type", "website"),
    ]
    return "".join(f'<meta {kind}="{name}" content="{html.escape(text)}">\n' for kind, name, text in tags)


class OwnPreview:
    """Gradio's template begins with tags about Gradio, which no setting removes, and the first ones count."""

    def __init__(self, app: ASGIApp, catalogue: Catalogue) -> None:
        self.app, self.catalogue = app, catalogue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or scope["path"].removeprefix(scope.get("root_path", "")) not in ("", "/"):
            return await self.app(scope, receive, send)
        tags, start, body = preview_tags(self.catalogue, self._card_address(Request(scope))).encode(), {}, b""

        async def rewrite(message: Message) -> None:
            nonlocal start, body
            if message["type"] == "http.response.start":
                start = dict(message)
            elif message["type"] == "http.response.body":
                body += message.get("body", b"")
                if not message.get("more_body"):
                    body = _GRADIOS_TAGS.sub(b"", body).replace(b"<base ", tags + b"<base ", 1)
                    MutableHeaders(scope=start)["content-length"] = str(len(body))
                    await send(start)
                    await send({"type": "http.response.body", "body": body})

        await self.app(scope, receive, rewrite)

    def _card_address(self, request: Request) -> str | None:
        example = self.catalogue.examples.get(request.query_params.get("example", ""), self.catalogue.first_example)
        if not example:
            return None
        scheme, host = (
            request.headers.get(f"x-forwarded-{name}", own).partition(",")[0].strip()
            for name, own in (("proto", request.url.scheme), ("host", request.url.netloc))
        )
        prefix = request.scope.get("root_path") or request.headers.get("x-forwarded-prefix", "")
        return f"{urljoin(f'{scheme}://{host}', prefix).rstrip('/')}{CARD_ROUTE}?{urlencode({'example': example.id})}"
