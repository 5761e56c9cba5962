"""Reads program.md into a typed study."""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pathspec import GitIgnoreSpec
from pydantic import ValidationError

from loop.errors import BadInput
from loop.kit.settings import SESSION
from loop.kit.text_file import decode
from loop.kit.variables import defaults, expand
from loop.records import Files
from loop.study.extends import read_chain, settings_of
from loop.study.front_matter import Document
from loop.study.mistakes import reason
from loop.study.secrets import Privacy
from loop.study.settings import Settings
from loop.study.text_file import saved_env, shown_path
from loop.system.files import leads_out, parents_of
from loop.system.text import printable

if TYPE_CHECKING:
    from loop.kit.access import Access

PROGRAM = "program.md"
PROMPT = "vision-prompt.md"
_NAME = re.compile(r"\w+([.-]+\w+)*(?<!\.lock)")


@lru_cache
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(f"/{glob}" for glob in globs)


def _is_plain(path: str) -> bool:
    """It can be written to any disk, and named on one line."""
    if path != printable(path) or "\n" in path:
        return False
    return len(path) < 1000 and all(len(part.encode()) < 256 for part in path.split("/"))


@dataclass(frozen=True)
class Study:
    folder: Path
    name: str
    settings: Settings
    strategy: str
    source: bytes = field(repr=False)
    env: Mapping[str, str] = field(repr=False)  # the process's, over the study's .env
    # What `_belongs_elsewhere` has found, so that a run gets one answer all night.
    borrowed: dict[str, bool] = field(default_factory=dict, repr=False, compare=False)
    parents: Sequence[Document] = field(default=(), repr=False)  # that it extends, nearest first

    @property
    def env_folders(self) -> list[Path]:
        """Each may have a .env, and a later one wins."""
        return _env_folders(self.folder, self.parents)

    def saved_env(self) -> dict[str, str]:
        return _saved_env(self.env_folders)

    @cached_property
    def parent_paths(self) -> set[str]:
        """From the study's folder."""
        files = (file for parent in self.parents for file in (parent.path, parent.path.resolve()))
        return {os.path.relpath(file, self.folder) for file in files}

    @property
    def records_folder(self) -> str:
        return f"experiments/{self.name}"

    def may_edit(self, path: str) -> bool:
        return self.is_named_by_edit(path) and not self._belongs_elsewhere(path)

    def is_named_by_edit(self, path: str) -> bool:
        parts = path.split("/")
        if {"", ".", "..", ".git"} & set(map(str.lower, parts)) or not _is_plain(path):
            return False
        if self.is_private(path) or path == PROGRAM:
            return False
        if path.startswith(f"{self.records_folder}/"):
            return False
        edit = _spec(self.settings.edit)
        if self.settings.browser and edit.match_file(PROMPT) and parts[0] == "frames":
            return path.endswith((".jpg", ".jpeg", ".png"))
        return edit.match_file(path)

    def is_private(self, path: str) -> bool:
        """No commit and no coder's copy gets this file."""
        return path.rpartition("/")[2] == ".env" or path == self._session_path

    def is_read(self, path: str) -> bool:
        return _spec(self.settings.read).match_file(path) and not self.may_edit(path)

    def is_hidden(self, path: str) -> bool:
        if path == PROGRAM or self.may_edit(path) or self.is_read(path):
            return False
        return _spec((*self.settings.hide, self.records_folder)).match_file(path)

    def editable(self, files: Files) -> Files:
        return {path: data for path, data in files.items() if self.may_edit(path)}

    def secrets(self) -> dict[str, str]:
        templates = self.settings.browser.secrets if self.settings.browser else {}
        with self._naming_what_is_unset():
            return {name: expand(text, self.env) for name, text in templates.items()}

    def access(self) -> "Access":
        from loop.kit.access import Access  # Playwright is slow to import

        assert self.settings.browser is not None
        try:
            with self._naming_what_is_unset():
                return Access.of(self.settings.browser, self.env, self.folder)
        except ValueError as error:
            raise self.error("headers", str(error)) from None

    @contextmanager
    def _naming_what_is_unset(self) -> Iterator[None]:
        try:
            yield
        except KeyError as missing:
            name = missing.args[0]
            fix = f"Export it, or put it in {self.folder / '.env'}"
            for close in difflib.get_close_matches(name, [*{*self.env} - {name}], 1, cutoff=0.85):
                fix += f". Did you mean {close}?"
            raise self.error(f"${{{name}", f"{name} is not set. {fix}") from None

    def secret_variables(self) -> dict[str, str]:
        """The variables behind the secrets. A default written in program.md is no secret."""
        public = ("", *defaults(self._templates()))
        names = self.settings.browser.secret_names if self.settings.browser else []
        return {name: self.env[name] for name in names if self.env.get(name, "") not in public}

    def session(self) -> dict[str, Any] | None:
        """The cookies and storage that browser.storage_state names."""
        if not (path := self._session_file):
            return None
        problem: str | None = "it is not Playwright's JSON of cookies and origins"
        try:
            state = json.loads(self.env.get(SESSION) or path.read_bytes())
            if isinstance(state["cookies"], list):
                return dict(state)
        except OSError as error:
            problem = error.strerror
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        raise self.error(
            "storage_state",
            f"{SESSION if self.env.get(SESSION) else shown_path(path)}: {problem}. "
            "Sign in and save one with "
            "`playwright codegen --save-storage=FILE URL`",
        )

    @cached_property
    def privacy(self) -> Privacy:
        backends = self.settings.coder, self.settings.vision
        keys = {name for backend in backends for name in backend.key_variables}
        written = defaults(self._templates())
        env = {name: value for name, value in self.env.items() if value not in written}
        return Privacy.of(self.secret_variables(), keys, env, self.session())

    def error(self, setting: str, message: str) -> BadInput:
        """An error at that setting's line of program.md, or of the file that it comes from."""
        program = self.folder / PROGRAM
        for document in (Document.of(decode(self.source).lstrip("\ufeff"), program), *self.parents):
            if (index := document.find(setting.removesuffix(":"))) is not None:
                return document.error(index, message)
        return BadInput(f"{shown_path(program)}:1: {message}")

    def overridden(self, name: str | None = None, **flags: str | float | None) -> "Study":
        """Applies command-line flags: `coder`, `vision`, or a limit's name."""
        values = self.settings.model_dump(exclude={"attempts"} - self.settings.model_fields_set)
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
            raise BadInput(f"--{flag} {flags[flag]}: {reason(first)}") from None
        return replace(self, settings=settings, name=_valid_name(name or self.name, "--name"))

    def _belongs_elsewhere(self, path: str) -> bool:
        """To a submodule, a linked folder or the settings, or it is a second name for a file."""
        if path in self.parent_paths:
            return True
        if path not in self.borrowed:
            file, ways = self.folder / path, [self.folder / way for way in parents_of(path)]
            is_alias = file.is_symlink() and not leads_out(self.folder, file)
            self.borrowed[path] = is_alias or any(
                way.is_symlink() or os.path.lexists(way / ".git") for way in ways
            )
        return self.borrowed[path]

    @cached_property
    def _session_file(self) -> Path | None:
        named = self.settings.browser and self.settings.browser.storage_state
        return (self.folder / Path(named).expanduser()).resolve() if named else None

    @cached_property
    def _session_path(self) -> str | None:
        return os.path.relpath(self._session_file, self.folder) if self._session_file else None

    def _templates(self) -> str:
        return self.settings.browser.secret_templates if self.settings.browser else ""


def load_study(place: Path) -> Study:
    folder = (place.parent if place.name == PROGRAM else place).resolve()
    path = folder / PROGRAM
    if not path.is_file():
        raise BadInput(f"{shown_path(path)}: not found. `nightloop init --url URL` writes one")
    program, *parents = chain = read_chain(path)
    settings = settings_of(chain)
    name = settings.name or "-".join(re.findall(r"\w+", folder.name)) or "study"
    name = _valid_name(name, f"{shown_path(path)}: name")
    env = _saved_env(_env_folders(folder, parents)) | dict(os.environ)
    return Study(folder, name, settings, program.prose, path.read_bytes(), env, parents=parents)


def refuse_shared_names(studies: Sequence[Study]) -> None:
    """A name is a branch, and a folder of a suite."""
    by_name: dict[str, Study] = {}
    for study in studies:
        if (other := by_name.setdefault(study.name.casefold(), study)) is not study:
            raise study.error(
                "name",
                f'the study in {shown_path(other.folder)} is also named "{other.name}". '
                "Give one of them another `name`",
            )


def _env_folders(folder: Path, parents: Sequence[Document]) -> list[Path]:
    return [*dict.fromkeys([folder, *(parent.path.parent for parent in parents)])][::-1]


def _saved_env(folders: Sequence[Path]) -> dict[str, str]:
    return {name: value for folder in folders for name, value in saved_env(folder).items()}


def _valid_name(name: str, where: str) -> str:
    if not _NAME.fullmatch(name):
        raise BadInput(f'{where}: "{name}" cannot name a branch. Use letters, digits and dashes')
    return name
