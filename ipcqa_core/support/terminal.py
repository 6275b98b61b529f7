"""Printing text that users wrote, such as file and class names, without the terminal acting on it."""

import re
import sys

# Control characters, the marks that reverse the direction of text, and undecodable bytes in file names.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    """Progress and warnings go to standard error, so that standard output holds only results."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
