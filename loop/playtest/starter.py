"""`playtest init`: an oracle fitted to a folder's games, and a workflow for each rung."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import ValidationError

from loop.errors import BadInput
from loop.notebook.repository import top_of
from loop.playtest.discovery import Found, discover, numbered
from loop.playtest.oracle import ORACLE, Library, load_oracle
from loop.playtest.results import FOLDER
from loop.study.mistakes import reason
from loop.system.files import write_whole
from loop.system.text import counted

_SERVE = "python -m http.server {port} --bind 127.0.0.1"
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
    variable_start_string="<<",  # a workflow has braces of its own
    variable_end_string=">>",
)
_templates.filters.update(shell=shlex.quote, quoted=lambda v: json.dumps(v, ensure_ascii=False))


def start(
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


def _games(folder: Path, urls: Sequence[str]) -> tuple[list[Found], list[str]]:
    if urls:
        return numbered([Found(_name_in(url), url) for url in urls]), []
    if games := discover(folder):
        return games, [f"Found {counted(len(games), 'game')}. Check each one's `dock`."]
    example = Found("game", "http://127.0.0.1:{port}/index.html")
    return [example], [f"No page here looks like a game, so {ORACLE} lists an example. Replace it."]


def _name_in(url: str) -> str:
    words = re.sub(r"(index)?\.html?$", "", re.split(r"[?#]", url)[0]).rstrip("/").rpartition("/")
    return (words[2] if not words[0].endswith("/") else "")[:70] or "game"


def _checked(games: Sequence[Found], serve: str | None) -> Library:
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
