"""Scans a player's source for reads outside the eyes. It finds shortcuts, and is no sandbox."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from loop.errors import BadInput
from loop.players.audit import javascript, python
from loop.players.audit.checks import AuditCheck
from loop.players.selection import ChosenPlayer
from loop.study.text_file import read_text, shown_path
from loop.system.text import counted

_KILOBYTES, _MOST_NAMED = 2000, 5


@dataclass(frozen=True, order=True)
class Read:
    file: str
    line: int
    name: str


@dataclass(frozen=True)
class Scan:
    sources: dict[Path, str]  # the player's own file first
    reads: list[Read]

    @property
    def check(self) -> AuditCheck:
        if not self.sources:
            return AuditCheck("source", "pass", "the player is built in")
        if not self.reads:
            files = counted(len(self.sources), "file")
            return AuditCheck("source", "pass", f"no read outside the eyes in {files}")
        first = {read.name: read for read in reversed(self.reads)}
        named = [f"{r.file}:{r.line} reads `{r.name}`" for r in sorted(first.values())]
        more = [f"and {len(named) - _MOST_NAMED} more"] * (len(named) > _MOST_NAMED)
        return AuditCheck("source", "fail", "; ".join(named[:_MOST_NAMED] + more))


def scan(chosen: ChosenPlayer, allowed: Collection[str] = ()) -> Scan:
    """The player's file, and those that it builds on."""
    sources: dict[Path, str] = {}
    found: list[tuple[Path, int, str]] = []
    if bot := chosen.bot:
        sources[bot.path] = bot.source
        if bot.baseline and re.search(r"\bbaseline\b", javascript.without_comments(bot.source)):
            sources[bot.baseline.path] = bot.baseline.source
        found = [
            (p, *read) for p, text in sources.items() for read in javascript.outside_reads(text)
        ]
    elif chosen.path:
        found = _follow(chosen.path, chosen.path.parent, sources)
    reads = {
        Read(str(shown_path(path)), line, name)
        for path, line, name in found
        if not any(f"{name}.".startswith(f"{each}.") for each in allowed)
    }
    return Scan(sources, sorted(reads))


def _follow(path: Path, home: Path, sources: dict[Path, str]) -> list[tuple[Path, int, str]]:
    if path in sources:
        return []
    sources[path], found = read_text(path, _KILOBYTES), []
    try:
        reads = list(python.outside_reads(sources[path]))
    except SyntaxError as error:
        raise BadInput(f"{shown_path(path)}:{error.lineno}: {error.msg}") from None
    for line, name in reads:
        if modules := _modules(name, home) or _modules(name, path.parent):
            found += [read for module in modules for read in _follow(module, home, sources)]
        else:
            found.append((path, line, name))
    return found


def _modules(name: str, folder: Path) -> list[Path]:
    """The files beside a player that importing this name would run."""
    parts = name.split(".")
    stems = (folder.joinpath(*parts[:count]) for count in range(1, len(parts) + 1))
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return [file for file in files if file.is_file()]
