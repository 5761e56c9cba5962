"""Settings between two lines of ---, then prose, as in program.md; or settings alone."""

import re
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from loop.errors import BadInput
from loop.kit.text_file import line_at
from loop.kit.variables import variables
from loop.study.mistakes import explain, locate, respelt
from loop.study.settings import Settings
from loop.study.text_file import read_text, shown_path
from loop.study.yaml_loader import Loader, Mistake
from loop.system.text import one_line

M = TypeVar("M", bound=BaseModel)
_EXAMPLE = "edit: [test_game.py]"
_KILOBYTES, _SETTINGS_LETTERS = 1000, 100_000
_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_CLOSING = re.compile(r"^---[^\S\n]*+$", re.MULTILINE)
# Text pasted from a web page has non-breaking spaces where YAML needs plain ones.
_INDENT_AND_NAME = re.compile(r"^[ \u00a0-]*+(?:\w++:[ \u00a0]++)?", re.MULTILINE)


def read_program(path: Path) -> tuple[Settings, str]:
    """The settings and the strategy."""
    return read_document(path, Settings, _EXAMPLE)


def parse_program(text: str, shown: Path) -> tuple[Settings, str]:
    return _document(text, shown, Settings, _EXAMPLE)


def read_document(path: Path, model: type[M], example: str) -> tuple[M, str]:
    """The settings and the prose. `example` is one line of such settings."""
    return _document(read_text(path, _KILOBYTES), shown_path(path), model, example)


def read_settings(path: Path, model: type[M], example: str) -> M:
    """A file of YAML alone."""
    text = read_text(path, _SETTINGS_LETTERS // 1000)
    return _settings(text, slice(0, None), shown_path(path), model, example)


def line_of(text: str, name: str) -> int:
    """Of the outermost setting so named in a valid document, or for `${NAME` of its use."""
    opening = _OPENING.search(text)
    closing = opening and _CLOSING.search(text, opening.end())
    assert opening and closing
    root = Loader(_plain_spaces(text[opening.end() : closing.start()])).get_single_node()
    nodes: list[tuple[yaml.Node, yaml.Node]] = list(root.value if root else ())
    for key, node in nodes:
        if str(key.value).lower() == name:
            return line_at(text, opening.end() + key.start_mark.index)
        if isinstance(node, yaml.MappingNode):
            nodes += node.value
        elif isinstance(node, yaml.SequenceNode):
            nodes += [pair for n in node.value if n.id == "mapping" for pair in n.value]
        elif name.startswith("${") and name[2:] in variables(node.value):
            return line_at(text, opening.end() + node.start_mark.index)
    return 1


def _plain_spaces(source: str) -> str:
    return _INDENT_AND_NAME.sub(lambda m: m[0].replace("\u00a0", " "), source)


def _document(text: str, shown: Path, model: type[M], example: str) -> tuple[M, str]:
    if not (opening := _OPENING.match(text)):
        raise BadInput(f"{shown}:1: the file must open with its settings between two lines of ---")
    start = opening.end()
    place = f"{shown}:{line_at(text, start - 1)}"
    if not (closing := _CLOSING.search(text, start)):
        raise BadInput(f"{place}: the settings that open here must end with a line of ---")
    if closing.start() - start > _SETTINGS_LETTERS:
        raise BadInput(f"{place}: the settings are over {_SETTINGS_LETTERS:,} characters long")
    settings = _settings(text, slice(start, closing.start()), shown, model, example)
    return settings, text[closing.end() :].strip()


def _settings(text: str, part: slice, shown: Path, model: type[M], example: str) -> M:
    try:
        return _parse(_plain_spaces(text[part]), model, example)
    except Mistake as mistake:
        raise BadInput(f"{shown}:{line_at(text, part.start + mistake.index)}: {mistake}") from None


def _parse(source: str, model: type[M], example: str) -> M:
    root, values = _load(source, model, example)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt name also shows up as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise Mistake(locate(root, first["loc"]).start_mark.index, explain(first, model)) from None


def _load(source: str, model: type[BaseModel], example: str) -> tuple[yaml.Node, object]:
    try:
        loader = Loader(source)
    except yaml.reader.ReaderError as error:
        raise Mistake(error.position, f"remove the character U+{error.character:04X}") from None
    try:
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise Mistake(0, f"expected settings such as `{example}`")
        return root, loader.construct_document(respelt(root, model))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        if "quoted scalar" in str(getattr(error, "context", "")):
            mark = getattr(error, "context_mark", mark)  # where the quote opened
        raise Mistake(
            mark.index if mark else loader.index,
            f"not valid YAML: {one_line(str(problem))}. Indent with spaces, and quote a value "
            "that starts with * or { or that holds a colon",
        ) from None
