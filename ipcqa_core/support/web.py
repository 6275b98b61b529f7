"""Downloading as a polite client: under ipcqa's own name, and waiting as long as a server asks."""

import math
import time
import urllib.request
from email.utils import mktime_tz, parsedate_tz
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ipcqa_core.errors import IpcqaError
from ipcqa_core.support.terminal import say

# Wikimedia refuses a library's default, and asks for a name, a version and a page about the client.
USER_AGENT = "ipcqa/0.1 (https://huggingface.co/spaces?search=ipcqa)"
RETRIES, USUAL_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 3, 5, 120


class ThrottledError(IpcqaError):
    """The server wants no request for now, whatever it is for."""


def fetch(address: str, most_bytes: int) -> bytes:
    request, retries = urllib.request.Request(address, headers={"User-Agent": USER_AGENT}), RETRIES
    while True:
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return reply.read(most_bytes)
        except HTTPError as error:
            error.close()
            if error.code not in (429, 503):
                raise
            wait = _seconds(error.headers.get("Retry-After", "").strip())
            pause = f"{urlsplit(error.url).netloc} asks for a pause of {wait} seconds ({error.code})."
            if wait > LONGEST_WAIT_SECONDS or not retries:
                raise ThrottledError(pause) from error
        say(f"{pause} Waiting.")
        time.sleep(wait)
        retries -= 1


def _seconds(retry_after: str) -> int:
    """The header holds a number of seconds or a date."""
    if retry_after.isdecimal():
        return int(retry_after)
    date = parsedate_tz(retry_after)
    return max(math.ceil(mktime_tz(date) - time.time()), 0) if date else USUAL_WAIT_SECONDS
