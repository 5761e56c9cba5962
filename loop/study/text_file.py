"""A file's text, whatever saved it."""

import re
from pathlib import Path

from loop.errors import BadInput
from loop.system.text import decode

# An editor may curl one quote of a pair and leave the other. An apostrophe closes nothing.
CURLY = re.compile(
    r'[\u201c-\u201e](?:[^\u201c-\u201e\n]*+[\u201c\u201d]|[^\u201c-\u201e"\n]*+")'
    r"|[\u2018\u201a](?:(?:[^\u2018-\u201a\n]|\u2019(?=\w))*+[\u2018\u2019]|[^\u2018\u201a'\n]*+')"
    r"|\u00ab[^\u00ab\u00bb\n]*+\u00bb"
)
UNCLOSED = re.compile(r'[\u201c\u201e][^\u201c\u201d"]+|\u2018[^\u2018\u2019\']+')


def uncurled(quoted: str) -> str:
    """French sets a space inside each guillemet."""
    return quoted[1:-1].strip() if quoted[0] == "\u00ab" else quoted[1:-1]


def read_text(path: Path, kilobytes: int) -> str:
    shown = shown_path(path)
    try:
        with path.open("rb") as file:
            data = file.read(kilobytes * 1000 + 1)
    except OSError as error:
        raise BadInput(f"{shown}: cannot be read: {error.strerror}") from None
    if len(data) > kilobytes * 1000:
        raise BadInput(f"{shown}: the file is over the limit of {kilobytes:,} kB. Shorten it")
    try:
        return decode(data).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadInput(f"{shown}:{line}: this is not UTF-8. Save it as UTF-8") from None


def line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1


def shown_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
