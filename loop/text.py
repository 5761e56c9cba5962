"""Small text helpers that every layer shares."""

import json
import re

# Colour codes, control letters, and those that break a line or reverse its direction.
_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
)


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a BOM, with any line ending."""
    return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    return _CONTROL.sub("", text.encode(errors="replace").decode())


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(printable(text).split()), limit)
