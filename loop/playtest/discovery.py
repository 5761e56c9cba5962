"""Finds the pages in a folder that look like games, by their markup alone."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from itertools import count
from pathlib import Path
from urllib.parse import quote

from loop.playtest.results import FOLDER
from loop.system.text import one_line

_NOT_OURS = ("node_modules", "bower_components", "venv", "site-packages", "htmlcov", FOLDER)
_DOCK = re.compile(r"([a-z]+[-_])*(dock|controls|toolbar|buttons)", re.IGNORECASE)
_MAKES_A_CANVAS = re.compile(r"canvas|phaser|pixi|three|babylon|melon|unity|godot", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    name: str
    url: str
    dock: str | None = None


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.docks: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        given = dict(attrs)
        names = [f"#{given.get('id')}", *(f".{c}" for c in (given.get("class") or "").split())]
        if tag not in ("html", "body", "script"):
            self.docks += [name for name in names if _DOCK.fullmatch(name[1:])]


def discover(folder: Path) -> list[Found]:
    """Pages with a canvas or an engine, and index pages with a script, as a bundler writes them."""
    games: list[Found] = []
    lobby: list[Found] = []  # the top index page is a game only if there is no other
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if f not in _NOT_OURS and not f.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            if path.suffix.lower() not in (".html", ".htm") or not path.is_file():
                continue
            page, text = _Page(), path.read_bytes()[:2_000_000].decode(errors="replace")
            with suppress(AssertionError):  # the parser's word for markup that it cannot read
                page.feed(text)
            if "canvas" in page.tags or ("script" in page.tags and _MAKES_A_CANVAS.search(text)):
                games.append(_found(path, folder, page))
            elif "script" in page.tags and path.stem == "index":
                (lobby if path.parent == folder else games).append(_found(path, folder, page))
    return numbered(games or lobby)


def numbered(games: Sequence[Found]) -> list[Found]:
    """No two keep one name."""
    taken: dict[str, Found] = {}
    for game in games:
        names = (f"{game.name}-{n}" if n > 1 else game.name for n in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        taken[name.casefold()] = replace(game, name=name)
    return list(taken.values())


def _found(path: Path, folder: Path, page: _Page) -> Found:
    name = path.parent.name if path.stem == "index" else path.stem
    url = "http://127.0.0.1:{port}/" + quote(os.fsencode(path.relative_to(folder).as_posix()))
    docks = sorted(page.docks, key=lambda dock: (dock[1:] != "dock", dock[0] != "#", len(dock)))
    docks += ["button"] if "button" in page.tags else []
    return Found(one_line(name, 70) or "game", url, next(iter(docks), None))
