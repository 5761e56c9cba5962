"""program.md: settings between two lines of ---, then the strategy."""

import re
from pathlib import Path

import yaml
from pydantic import ValidationError

from loop.errors import BadInput
from loop.program.loader import Loader, Mistake
from loop.program.mistakes import explain, locate
from loop.program.saved import line_at, read_text, shown_path
from loop.program.spelling import respelt
from loop.settings import Settings
from loop.text import one_line

_KILOBYTES, _SETTINGS_LETTERS = 1000, 100_000
_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_CLOSING = re.compile(r"^---[^\S\n]*+$", re.MULTILINE)
# Text pasted from a web page has non-breaking spaces where YAML needs plain ones.
_INDENT_AND_NAME = re.compile(r"^[ \u00a0-]*+(?:\w++:[ \u00a0]++)?", re.MULTILINE)


def read_program(path: Path) -> tuple[Settings, str]:
    """The settings and the strategy."""
    return parse_program(read_text(path, _KILOBYTES), shown_path(path))


def parse_program(text: str, shown: Path) -> tuple[Settings, str]:
    if not (opening := _OPENING.match(text)):
        raise BadInput(f"{shown}:1: the file must open with its settings between two lines of ---")
    start = opening.end()
    place = f"{shown}:{line_at(text, start - 1)}"
    if not (closing := _CLOSING.search(text, start)):
        raise BadInput(f"{place}: the settings that open here must end with a line of ---")
    if closing.start() - start > _SETTINGS_LETTERS:
        raise BadInput(f"{place}: the settings are over {_SETTINGS_LETTERS:,} characters long")
    source = text[start : closing.start()]
    try:
        settings = _parse(_INDENT_AND_NAME.sub(lambda m: m[0].replace("\u00a0", " "), source))
    except Mistake as mistake:
        raise BadInput(f"{shown}:{line_at(text, start + mistake.index)}: {mistake}") from None
    return settings, text[closing.end() :].strip()


def _parse(source: str) -> Settings:
    root, values = _load(source)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # A misspelt name also shows up as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise Mistake(locate(root, first["loc"]).start_mark.index, explain(first)) from None


def _load(source: str) -> tuple[yaml.Node, object]:
    try:
        loader = Loader(source)
    except yaml.reader.ReaderError as error:
        raise Mistake(error.position, f"remove the character U+{error.character:04X}") from None
    try:
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise Mistake(0, "expected settings such as `edit: [test_game.py]`")
        return root, loader.construct_document(respelt(root, Settings))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        if "quoted scalar" in str(getattr(error, "context", "")):
            mark = getattr(error, "context_mark", mark)  # where the quote opened
        raise Mistake(
            mark.index if mark else loader.index,
            f"not valid YAML: {one_line(str(problem))}. Indent with spaces, and quote a value "
            "that starts with * or { or that holds a colon",
        ) from None
