"""Reads program.md and .env as people save them, and names the line of a mistake."""

import difflib
import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from dotenv import dotenv_values
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from loop.errors import BadInput
from loop.settings import Settings
from loop.text import decode

_FRONT_MATTER = re.compile(r"\A(\s*---[ \t]*\n)(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_Place = Sequence[str | int]


def read_program(path: Path) -> tuple[Settings, str]:
    """The settings and the strategy."""
    shown = shown_path(path)
    parts = _FRONT_MATTER.match(_read(path))
    if not parts:
        raise BadInput(f"{shown}:1: the file must open with its settings between two lines of ---")
    # The blank lines make YAML's line numbers those of the file.
    return _parse("\n" * parts[1].count("\n") + parts[2], shown), parts[3].strip()


def read_env(folder: Path) -> dict[str, str]:
    dotenv = _read(folder / ".env") if (folder / ".env").is_file() else ""
    found = dotenv_values(stream=io.StringIO(dotenv), interpolate=False)
    return {key: value for key, value in found.items() if value is not None} | dict(os.environ)


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadInput(f"{shown_path(path)}:{line}: this is not UTF-8. Save it as UTF-8") from None


def shown_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _parse(text: str, shown: Path) -> Settings:
    try:
        root, values = yaml.compose(text, yaml.SafeLoader), yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise BadInput(
            f"{shown}:{mark.line + 1 if mark else 1}: not valid YAML: {problem}. Indent with "
            "spaces, and quote a value that starts with * or { or that holds a colon"
        ) from None
    if root is None or not isinstance(values, dict):
        raise BadInput(f"{shown}:2: expected settings such as `edit: [test_game.py]`")
    for key in _repeated_keys(root, set()):
        raise BadInput(f'{shown}:{key.start_mark.line + 1}: "{key.value}" is set twice. Keep one')
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # A misspelt name also shows up as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise BadInput(f"{shown}:{_line(root, first['loc'])}: {_explain(first)}") from None


def _repeated_keys(node: yaml.Node, visited: set[int]) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode) and id(node) not in visited:
        visited.add(id(node))
        names = set()
        for key, value in node.value:
            if key.value in names:
                yield key
            names.add(key.value)
            yield from _repeated_keys(value, visited)


def _line(node: yaml.Node, place: _Place) -> int:
    line = node.start_mark.line
    for part in place:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    line, node = key.start_mark.line, value
        elif isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
            node = node.value[int(part)]
            line = node.start_mark.line
    return int(line) + 1


def _explain(error: ErrorDetails) -> str:
    names = [part for part in error["loc"] if isinstance(part, str)]
    under = f" under {'.'.join(names[:-1])}" if len(names) > 1 else ""
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return f'add the setting "{names[-1]}"{under}'
    if error["type"] == "extra_forbidden":
        known = _known_settings(names[:-1])
        close = difflib.get_close_matches(names[-1].lower(), known, n=1)
        hint = f'Did you mean "{close[0]}"?' if close else f"Known: {', '.join(known)}"
        return f'unknown setting "{names[-1]}"{under}. {hint}'
    return f"{'.'.join(names)}: {reason(error)}" if names else reason(error)


def reason(error: ErrorDetails) -> str:
    if error["type"] == "model_type":
        return f"expected `name: value` settings, not {error['input']!r}"
    if error["type"] == "value_error":
        return error["msg"].removeprefix("Value error, ")
    return f"{error['msg'].replace('Input should', 'it should')}, not {error['input']!r}"


def _known_settings(names: Sequence[str]) -> list[str]:
    def models(annotation: Any) -> Iterator[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield annotation
        for argument in get_args(annotation):
            yield from models(argument)

    model: type[BaseModel] = Settings
    for name in names:
        model = next(models(model.model_fields[name].annotation))
    return list(model.model_fields)
