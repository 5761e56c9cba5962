"""The study's .env. No error quotes any of it: a mistyped line may be all secret."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dotenv.parser import parse_stream

from loop.errors import BadInput
from loop.study.text_file import CURLY, UNCLOSED, line_at, read_text, shown_path, uncurled

_KILOBYTES = 200
# python-dotenv takes quadratic time over a run of blanks.
_BLANKS = re.compile(r"(?<![^\S\n])[^\S\n]{500}")
_NAME = re.compile(r"[\w.-]+")
_INHERITED = re.compile(r"[A-Z_][A-Z0-9_]*")  # Docker's and the shell's way to pass one on
_CURLY_VALUE = re.compile(rf"[^=]*+=\s*+({CURLY.pattern})\s*+(?:#.*)?")


def read_env(folder: Path) -> dict[str, str]:
    return saved_env(folder) | dict(os.environ)


def saved_env(folder: Path) -> dict[str, str]:
    path = folder / ".env"
    return dict(_variables(path) if path.is_file() else ())


def _variables(path: Path) -> Iterator[tuple[str, str]]:
    text, shown = read_text(path, _KILOBYTES), shown_path(path)
    if blanks := _BLANKS.search(text):
        raise BadInput(f"{shown}:{line_at(text, blanks.start())}: 500 blanks in a row. Remove them")
    for name, value, (source, line), broken in parse_stream(io.StringIO(text)):
        if not broken and (name is None or (value is None and _INHERITED.fullmatch(name))):
            continue
        line += source.removesuffix(source.lstrip()).count("\n")
        if name is None or value is None or not _NAME.fullmatch(name) or "\0" in value:
            raise BadInput(
                f'{shown}:{line}: write NAME=value or NAME="value", or start the line with #'
            )
        if curly := _CURLY_VALUE.fullmatch(source.strip()):
            value = uncurled(curly[1])
        elif UNCLOSED.fullmatch(source.partition("=")[2].strip()):
            raise BadInput(f"{shown}:{line}: a curly quote is never closed. Use straight quotes")
        yield name, value
