"""Printing text that users wrote, such as file and class names, without the terminal acting on it."""

import io
import re
import sys

# Control characters, marks that reverse the direction of text, undecodable bytes in file names, and what XML forbids.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def keep_all_letters() -> None:
    """Redirected output is UTF-8, where Windows would use a code page. A terminal shows what it lacks as escapes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    """Progress and warnings go to standard error, so that standard output holds only results."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
