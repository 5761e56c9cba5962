"""`playtest init`: finds a folder's games by their markup, and writes an oracle and workflows."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from html.parser import HTMLParser
from itertools import count
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from loop.errors import BadInput
from loop.notebook.git import top_of
from loop.playtest.oracle import ORACLE, Library, load_oracle
from loop.playtest.results import FOLDER
from loop.study.mistakes import reason
from loop.system.files import write_whole
from loop.system.templates import WORKFLOWS, templates
from loop.system.text import counted, one_line

_NOT_OURS = ("node_modules", "bower_components", "venv", "site-packages", "htmlcov", FOLDER)
_DOCK = re.compile(r"([a-z]+[-_])*(dock|controls|toolbar|buttons)", re.IGNORECASE)
_MAKES_A_CANVAS = re.compile(r"canvas|phaser|pixi|three|babylon|melon|unity|godot", re.IGNORECASE)


@dataclass(frozen=True)
class FoundGame:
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


def discover(folder: Path) -> list[FoundGame]:
    """Pages with a canvas or an engine, and index pages with a script, as a bundler writes them."""
    games: list[FoundGame] = []
    lobby: list[FoundGame] = []  # the top index page is a game only if there is no other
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


def numbered(games: Sequence[FoundGame]) -> list[FoundGame]:
    """No two keep one name."""
    taken: dict[str, FoundGame] = {}
    for game in games:
        names = (f"{game.name}-{n}" if n > 1 else game.name for n in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        taken[name.casefold()] = replace(game, name=name)
    return list(taken.values())


def _found(path: Path, folder: Path, page: _Page) -> FoundGame:
    name = path.parent.name if path.stem == "index" else path.stem
    url = "http://127.0.0.1:{port}/" + quote(os.fsencode(path.relative_to(folder).as_posix()))
    docks = sorted(page.docks, key=lambda dock: (dock[1:] != "dock", dock[0] != "#", len(dock)))
    docks += ["button"] if "button" in page.tags else []
    return FoundGame(one_line(name, 70) or "game", url, next(iter(docks), None))


_SERVE = "python -m http.server {port} --bind 127.0.0.1"
_templates = templates(
    "loop.playtest", WORKFLOWS, shell=shlex.quote, quoted=partial(json.dumps, ensure_ascii=False)
)


def write_scaffold(
    folder: Path, urls: Sequence[str], serve: str | None, package: str | None
) -> tuple[list[Path], list[str]]:
    """The files written, and notes for the person. A file that exists is left as it is."""
    if folder.is_file():
        raise BadInput(f"{folder} is a file. Name the folder that is to hold {ORACLE}")
    folder = folder.resolve()
    root, files, notes = top_of(folder) or folder, {}, list[str]()
    if os.path.lexists(folder / ORACLE):
        library = load_oracle(folder).library
        files[folder / ORACLE] = ""
    else:
        games, notes = _games(folder, urls)
        serve = serve or (_SERVE if any("{port}" in game.url for game in games) else None)
        library = _checked(games, serve)
        files[folder / ORACLE] = _render("oracle.md", games=games, serve=serve)
    place = folder.relative_to(root.resolve())
    for name, is_nightly in (("playtest-gate.yml", False), ("playtest.yml", True)):
        files[root / ".github" / "workflows" / name] = _render(
            "workflow.yml",
            is_nightly=is_nightly,
            oracle=(place / ORACLE).as_posix(),
            results=(place / FOLDER).as_posix(),
            keys=_keys(library),
            needs_openai=library.vision.provider == "openai",
            package=package,
        )
    new = {path: text for path, text in files.items() if not os.path.lexists(path)}
    for path, text in new.items():
        write_whole(path, text.encode())
    notes += [f"{os.path.relpath(p)} exists, and is left as it is." for p in files if p not in new]
    if not package and any(path.suffix == ".yml" for path in new):
        notes.append(
            "On GitHub, set the variable NIGHTLOOP_PACKAGE to what pip installs Nightloop from, "
            f"and for the review the secret {_keys(library)[0]}."
        )
    return list(new), notes


def _games(folder: Path, urls: Sequence[str]) -> tuple[list[FoundGame], list[str]]:
    if urls:
        return numbered([FoundGame(_name_in(url), url) for url in urls]), []
    if games := discover(folder):
        return games, [f"Found {counted(len(games), 'game')}. Check each one's `dock`."]
    example = FoundGame("game", "http://127.0.0.1:{port}/index.html")
    return [example], [f"No page here looks like a game, so {ORACLE} lists an example. Replace it."]


def _name_in(url: str) -> str:
    words = re.sub(r"(index)?\.html?$", "", re.split(r"[?#]", url)[0]).rstrip("/").rpartition("/")
    return (words[2] if not words[0].endswith("/") else "")[:70] or "game"


def _checked(games: Sequence[FoundGame], serve: str | None) -> Library:
    try:
        listed = [{"name": game.name, "url": game.url} for game in games]
        return Library.model_validate({"serve": serve, "games": listed})
    except ValidationError as error:
        raise BadInput(f"--url: {reason(error.errors()[0])}") from None


def _keys(library: Library) -> list[str]:
    vision = library.vision
    usual = {"gemini": "GEMINI_API_KEY", "openai": "OPENAI_API_KEY"}
    first = vision.api_key_env or usual.get(vision.provider, "ANTHROPIC_API_KEY")
    return list(dict.fromkeys([first, *vision.key_variables]))


def _render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.jinja").render(values)
