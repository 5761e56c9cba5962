"""Small text helpers that every layer shares."""

import json
import re
from collections.abc import Mapping

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]{0,4000}+))?\}")
# Colour codes, control letters, and those that break a line or reverse its direction.
_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
)


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a BOM, with any line ending."""
    return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def expand(template: str, env: Mapping[str, str]) -> str:
    """Fills in `${NAME}` and `${NAME:-default}`. Raises KeyError(NAME) when it has no value."""

    def value(match: re.Match[str]) -> str:
        found = env.get(match[1]) or match[2]
        if found is None:
            raise KeyError(match[1])
        return found

    return _VARIABLE.sub(value, template)


def variables(template: str) -> list[str]:
    return [match[1] for match in _VARIABLE.finditer(template)]


def defaults(template: str) -> list[str]:
    return [match[2] for match in _VARIABLE.finditer(template) if match[2]]


def printable(text: str) -> str:
    return _CONTROL.sub("", text.encode(errors="replace").decode())


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(printable(text).split()), limit)
