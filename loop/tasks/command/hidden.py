"""Keeps the files under `hide` from the coder, though the command must be able to read them."""

import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from loop.records import Files
from loop.study.program import Study
from loop.system.files import changes_between

_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_SHORTEST_LINE, _SHORTEST_VALUE = 8, 12  # anything shorter stands in output by chance
_MOST_BYTES, _MOST_BYTES_A_FILE = 5_000_000, 500_000


def code_of(files: Files, path: str) -> str:
    """Without its comments."""
    return _COMMENT.sub("", files.get(path, b"").decode(errors="replace"))


class HiddenFiles:
    def __init__(self, study: Study, folder: Path, fixed: Sequence[str]) -> None:
        self._study, self._folder = study, folder
        own = f"{study.records_folder}/"
        listed = fixed if study.settings.hide else ()
        self.paths = [path for path in listed if not path.startswith(own) and study.is_hidden(path)]
        # A name that something else has too says nothing.
        shared = {PurePosixPath(path).name for path in {*listed} - {*self.paths}}
        shared |= {f"{module}.py" for module in sys.stdlib_module_names}
        names = {PurePosixPath(path).name: path for path in self.paths}
        self._by_name = {name: path for name, path in names.items() if name not in shared}

    def newly_named(self, files: Files, champion: Files) -> str | None:
        """Why an edit that turns to a hidden file must not be run."""
        if not self._by_name:
            return None
        known = {name for path in champion for name in _names(code_of(champion, path))}
        known |= {PurePosixPath(path).name for path in files}
        for path in changes_between(champion, files):
            if path.endswith((".md", ".rst")):
                continue
            for name in sorted((_names(code_of(files, path)) - known) & self._by_name.keys()):
                return f"{path} refers to {self._by_name[name]}, which is hidden from the coder."
        return None

    def censored(self, output: str, files: Files) -> str:
        """Without the lines of hidden files and the values of .env, which an edit could print."""
        for line in self._lines:
            if line in output and not any(line.encode() in data for data in files.values()):
                output = output.replace(line, "<hidden>")
        return output

    @cached_property
    def _lines(self) -> list[str]:
        values = self._study.saved_env().values()
        lines, room = {value for value in values if len(value) >= _SHORTEST_VALUE}, _MOST_BYTES
        for file in (self._folder / path for path in self.paths):
            if room > 0 and file.is_file():
                with file.open("rb") as opened:
                    room -= len(data := opened.read(_MOST_BYTES_A_FILE))
                lines |= {line.strip() for line in data.decode(errors="replace").splitlines()}
        return sorted((line for line in lines if len(line) >= _SHORTEST_LINE), key=len)[::-1]


def _names(code: str) -> set[str]:
    """The files that the code may mean: names with a suffix, and the modules that it imports."""
    imported = re.findall(r"^\s*+(?:from|import) +(\w+)", code, re.MULTILINE)
    words = (word.strip(".") for word in re.findall(r"[\w.-]+", code))
    return {*(word for word in words if "." in word), *(f"{name}.py" for name in imported)}
