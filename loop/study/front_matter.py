"""Settings between two lines of ---, then prose, as in program.md; or settings alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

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
EXAMPLE = "edit: [test_game.py]"
_KILOBYTES, _SETTINGS_LETTERS = 1000, 100_000
_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_CLOSING = re.compile(r"^---[^\S\n]*+$", re.MULTILINE)
# Text pasted from a web page has non-breaking spaces where YAML needs plain ones.
_INDENT_AND_NAME = re.compile(r"^[ \u00a0-]*+(?:\w++:[ \u00a0]++)?", re.MULTILINE)


def parse_program(text: str, path: Path) -> tuple[Settings, str]:
    """The settings and the strategy, of a program that extends nothing."""
    document = Document.of(text, path)
    return document.settings(Settings, EXAMPLE), document.prose


def read_document(path: Path, model: type[M], example: str) -> tuple[M, str]:
    """The settings and the prose. `example` is one line of such settings."""
    document = Document.read(path)
    return document.settings(model, example), document.prose


def read_settings(path: Path, model: type[M], example: str) -> M:
    return Document.read_yaml(path).settings(model, example)


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    start: int = 0  # of the settings
    end: int | None = None
    prose: str = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.of(read_text(path, _KILOBYTES), path)

    @classmethod
    def read_yaml(cls, path: Path) -> Self:
        """A file of settings alone."""
        return cls(path, read_text(path, _SETTINGS_LETTERS // 1000))

    @classmethod
    def of(cls, text: str, path: Path) -> Self:
        shown = shown_path(path)
        if not (opening := _OPENING.match(text)):
            raise BadInput(
                f"{shown}:1: the file must open with its settings between two lines of ---"
            )
        start = opening.end()
        place = f"{shown}:{line_at(text, start - 1)}"
        if not (closing := _CLOSING.search(text, start)):
            raise BadInput(f"{place}: the settings that open here must end with a line of ---")
        if closing.start() - start > _SETTINGS_LETTERS:
            raise BadInput(f"{place}: the settings are over {_SETTINGS_LETTERS:,} characters long")
        return cls(path, text, start, closing.start(), text[closing.end() :].strip())

    def settings(self, model: type[M], example: str) -> M:
        return self.validated(self.tree(model, example), model)

    def tree(self, model: type[BaseModel], example: str) -> yaml.Node:
        """Each node's mark names this file, so that trees can be merged."""
        with self._yaml() as loader:
            root = loader.get_single_node()
            if not isinstance(root, yaml.MappingNode):
                raise Mistake(0, f"expected settings such as `{example}`")
            root = respelt(root, model)
            loader.construct_document(root)  # for its mistakes
            return root

    def validated(self, tree: yaml.Node, model: type[M], others: Sequence[Self] = ()) -> M:
        """Parts of `tree` may come from the `others`."""
        try:
            return model.model_validate(Loader("").construct_document(tree))
        except ValidationError as error:
            # A misspelt name also shows up as a missing one; the misspelling is the cause.
            first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            mark = locate(tree, first["loc"]).start_mark
            source = next((other for other in others if str(other.path) == mark.name), self)
            raise source.error(mark.index, explain(first, model)) from None

    def find(self, name: str) -> int | None:
        """The outermost setting so named in a valid document, or for `${NAME` its use."""
        with self._yaml() as loader:
            root = loader.get_single_node()
        nodes: list[tuple[yaml.Node, yaml.Node]] = list(root.value if root else ())
        for key, node in nodes:
            if str(key.value).lower() == name:
                return key.start_mark.index
            if isinstance(node, yaml.MappingNode):
                nodes += node.value
            elif isinstance(node, yaml.SequenceNode):
                nodes += [pair for n in node.value if n.id == "mapping" for pair in n.value]
            elif name.startswith("${") and name[2:] in variables(node.value):
                return node.start_mark.index
        return None

    def error(self, index: int, message: str) -> BadInput:
        """`index` is into the settings."""
        line = line_at(self.text, self.start + index)
        return BadInput(f"{shown_path(self.path)}:{line}: {message}")

    @contextmanager
    def _yaml(self) -> Iterator[Loader]:
        source = self.text[self.start : self.end]
        try:
            loader = Loader(_INDENT_AND_NAME.sub(lambda m: m[0].replace("\u00a0", " "), source))
        except yaml.reader.ReaderError as error:
            words = f"remove the character U+{error.character:04X}"
            raise self.error(error.position, words) from None
        loader.name = str(self.path)
        try:
            yield loader
        except Mistake as mistake:
            raise self.error(mistake.index, str(mistake)) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
            if "quoted scalar" in str(getattr(error, "context", "")):
                mark = getattr(error, "context_mark", mark)  # where the quote opened
            raise self.error(
                mark.index if mark else loader.index,
                f"not valid YAML: {one_line(str(problem))}. Indent with spaces, and quote a value "
                "that starts with * or { or that holds a colon",
            ) from None
