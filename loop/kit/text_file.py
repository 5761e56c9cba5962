"""Reads a text file or a .env, whatever saved it."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from dotenv.parser import parse_stream

# An editor may curl one quote of a pair and leave the other. An apostrophe closes nothing.
CURLY = re.compile(
    r'[\u201c-\u201e](?:[^\u201c-\u201e\n]*+[\u201c\u201d]|[^\u201c-\u201e"\n]*+")'
    r"|[\u2018\u201a](?:(?:[^\u2018-\u201a\n]|\u2019(?=\w))*+[\u2018\u2019]|[^\u2018\u201a'\n]*+')"
    r"|\u00ab[^\u00ab\u00bb\n]*+\u00bb"
)
UNCLOSED = re.compile(r'[\u201c\u201e][^\u201c\u201d"]+|\u2018[^\u2018\u2019\']+')
_ENV_KILOBYTES = 200
# python-dotenv takes quadratic time over a run of blanks.
_BLANKS = re.compile(r"(?<![^\S\n])[^\S\n]{500}")
_NAME = re.compile(r"[\w.-]+")
_INHERITED = re.compile(r"[A-Z_][A-Z0-9_]*")  # Docker's and the shell's way to pass one on
_CURLY_VALUE = re.compile(rf"[^=]*+=\s*+({CURLY.pattern})\s*+(?:#.*)?")


class BadFile(ValueError):
    """The message names the file, the line and the fix."""


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a BOM, with any line ending."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()


def read_text(path: Path, kilobytes: int) -> str:
    shown = shown_path(path)
    try:
        with path.open("rb") as file:
            data = file.read(kilobytes * 1000 + 1)
    except OSError as error:
        raise BadFile(f"{shown}: cannot be read: {error.strerror}") from None
    if len(data) > kilobytes * 1000:
        raise BadFile(f"{shown}: the file is over the limit of {kilobytes:,} kB. Shorten it")
    try:
        return decode(data).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadFile(f"{shown}:{line}: this is not UTF-8. Save it as UTF-8") from None


def read_dotenv(folder: Path) -> dict[str, str]:
    """No error quotes any of the file: a mistyped line may be all secret."""
    path = folder / ".env"
    return dict(_variables(path) if path.is_file() else ())


def _variables(path: Path) -> Iterator[tuple[str, str]]:
    text, shown = read_text(path, _ENV_KILOBYTES), shown_path(path)
    if blanks := _BLANKS.search(text):
        raise BadFile(f"{shown}:{line_at(text, blanks.start())}: 500 blanks in a row. Remove them")
    for name, value, (source, line), broken in parse_stream(io.StringIO(text)):
        if not broken and (name is None or (value is None and _INHERITED.fullmatch(name))):
            continue
        line += source.removesuffix(source.lstrip()).count("\n")
        if name is None or value is None or not _NAME.fullmatch(name) or "\0" in value:
            raise BadFile(
                f'{shown}:{line}: write NAME=value or NAME="value", or start the line with #'
            )
        if curly := _CURLY_VALUE.fullmatch(source.strip()):
            value = uncurled(curly[1])
        elif UNCLOSED.fullmatch(source.partition("=")[2].strip()):
            raise BadFile(f"{shown}:{line}: a curly quote is never closed. Use straight quotes")
        yield name, value


def uncurled(quoted: str) -> str:
    """French sets a space inside each guillemet."""
    return quoted[1:-1].strip() if quoted[0] == "\u00ab" else quoted[1:-1]


def line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1


def shown_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
