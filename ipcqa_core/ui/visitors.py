"""Who is asking, and whether they still wait for the answer."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.requests import Request

PRIVATE_NETWORKS = "127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,::1,fc00::/7"


async def _stays() -> bool:
    return False


@dataclass(frozen=True)
class Visitor:
    """An address alone would merge everyone on loopback, and a session alone would give each tab its own turn."""

    address: str = ""
    session: str = ""
    has_left: Callable[[], Awaitable[bool]] = _stays


def trusted_proxies() -> str:
    """Whose `X-Forwarded-For` the server believes. Not even loopback's by default: a tunnel makes everyone local."""
    return os.environ.get("FORWARDED_ALLOW_IPS", PRIVATE_NETWORKS if os.environ.get("SPACE_ID") else "")


def address_of(request: Request) -> str:
    """Behind `trusted_proxies`, uvicorn has put the address that they saw here."""
    return request.client.host if request.client else ""
