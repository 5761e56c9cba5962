"""Reads program.md into a typed study."""

import difflib
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import yaml
from dotenv import dotenv_values
from pathspec import GitIgnoreSpec
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from loop.errors import BadInput
from loop.records import Files
from loop.settings import Settings
from loop.text import decode, expand, variables

PROGRAM = "program.md"
PROMPT = "vision-prompt.md"
_FRONT_MATTER = re.compile(r"\A(\s*---[ \t]*\n)(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"\w+([.-]+\w+)*(?<!\.lock)")
_Place = Sequence[str | int]


@lru_cache
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(f"/{glob}" for glob in globs)


def is_env_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".env"


@dataclass(frozen=True)
class Study:
    folder: Path
    name: str
    settings: Settings
    strategy: str
    source: bytes = field(repr=False)
    env: Mapping[str, str] = field(repr=False)  # the process's, over the study's .env

    @property
    def records_folder(self) -> str:
        return f"experiments/{self.name}"

    def may_edit(self, path: str) -> bool:
        parts = path.split("/")
        if {"", ".", "..", ".git"} & set(parts) or is_env_file(path) or path == PROGRAM:
            return False
        if path.startswith(f"{self.records_folder}/"):
            return False
        edit = _spec(self.settings.edit)
        if self.settings.browser and edit.match_file(PROMPT) and parts[0] == "frames":
            return path.endswith((".jpg", ".jpeg", ".png"))
        return edit.match_file(path)

    def is_read(self, path: str) -> bool:
        return _spec(self.settings.read).match_file(path) and not self.may_edit(path)

    def is_hidden(self, path: str) -> bool:
        if path == PROGRAM or self.may_edit(path) or self.is_read(path):
            return False
        return _spec((*self.settings.hide, self.records_folder)).match_file(path)

    def editable(self, files: Files) -> Files:
        return {path: data for path, data in files.items() if self.may_edit(path)}

    def secrets(self) -> dict[str, str]:
        try:
            return {name: expand(text, self.env) for name, text in self._templates().items()}
        except KeyError as missing:
            name = missing.args[0]
            raise self.error(
                f"${{{name}", f"{name} is not set. Export it, or put it in {self.folder / '.env'}"
            ) from None

    def secret_variables(self) -> dict[str, str]:
        """The variables behind the secrets. A default written in program.md is no secret."""
        names = [name for text in self._templates().values() for name in variables(text)]
        return {name: self.env[name] for name in names if self.env.get(name)}

    def error(self, near: str, message: str) -> BadInput:
        """An error at the first line of program.md that holds `near`."""
        before, found, _ = decode(self.source).partition(near)
        line = before.count("\n") + 1 if found else 1
        return BadInput(f"{_shown(self.folder / PROGRAM)}:{line}: {message}")

    def overridden(self, name: str | None = None, **flags: str | float | None) -> "Study":
        """Applies command-line flags: `coder`, `vision`, or a limit's name."""
        values = self.settings.model_dump()
        values["browser"] = self.settings.browser  # as it is, knowing which settings were given
        for flag, value in flags.items():
            if value is None:
                continue
            if flag in values["limits"]:
                values["limits"][flag] = value
            elif str(value).partition(":")[0] == values[flag]["provider"]:
                # Another model of the same provider still goes through the study's gateway.
                model = str(value).partition(":")[2] or values[flag]["model"]
                values[flag]["model"] = model
            else:
                values[flag] = value
        try:
            settings = Settings.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            flag = next(str(part) for part in first["loc"] if part in flags)
            raise BadInput(f"--{flag} {flags[flag]}: {_reason(first)}") from None
        return replace(self, settings=settings, name=_valid_name(name or self.name, "--name"))

    def _templates(self) -> dict[str, str]:
        return self.settings.browser.secrets if self.settings.browser else {}


def load_study(place: Path) -> Study:
    folder = (place.parent if place.name == PROGRAM else place).resolve()
    path = folder / PROGRAM
    if not path.is_file():
        raise BadInput(f"{_shown(path)}: not found. `nightloop init --url URL` writes one")
    shown = _shown(path)
    parts = _FRONT_MATTER.match(_read(path))
    if not parts:
        raise BadInput(f"{shown}:1: the file must open with its settings between two lines of ---")
    # The blank lines make YAML's line numbers those of the file.
    settings = _parse("\n" * parts[1].count("\n") + parts[2], shown)
    name = settings.name or "-".join(re.findall(r"\w+", folder.name)) or "study"
    name = _valid_name(name, f"{shown}: name")
    return Study(folder, name, settings, parts[3].strip(), path.read_bytes(), read_env(folder))


def read_env(folder: Path) -> dict[str, str]:
    dotenv = _read(folder / ".env") if (folder / ".env").is_file() else ""
    found = dotenv_values(stream=io.StringIO(dotenv), interpolate=False)
    return {key: value for key, value in found.items() if value is not None} | dict(os.environ)


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadInput(f"{_shown(path)}:{line}: this is not UTF-8. Save it as UTF-8") from None


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _valid_name(name: str, where: str) -> str:
    if not _NAME.fullmatch(name):
        raise BadInput(f'{where}: "{name}" cannot name a branch. Use letters, digits and dashes')
    return name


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
    return f"{'.'.join(names)}: {_reason(error)}" if names else _reason(error)


def _reason(error: ErrorDetails) -> str:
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
