"""Who is asking, and whether they still wait for the answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.requests import Request


async def _stays() -> bool:
    return False


@dataclass(frozen=True)
class Visitor:
    """An address alone would merge everyone on loopback, and a session alone would give each tab its own turn."""

    address: str = ""
    session: str = ""
    has_left: Callable[[], Awaitable[bool]] = _stays


def address_of(request: Request) -> str:
    """A Space sees only its proxy, which names the visitor. The name can be forged, so it grants no access."""
    forwarded = request.headers.get("x-forwarded-for", "").partition(",")[0].strip()
    return forwarded or (request.client.host if request.client else "")
