"""game.yaml: where a game is, how it is read, who can play it and for how long."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, model_validator

from loop.errors import BadInput
from loop.kit.settings import Text
from loop.study.front_matter import read_settings
from loop.study.practice import practice_games
from loop.study.settings import Viewport
from loop.study.text_file import read_text, shown_path

MANIFEST = "game.yaml"
_SCRIPT_KILOBYTES = 2000
_WEB = re.compile(r"https?://[^/\s]+")
_LONGEST = 10**9
_CAPS = {"turns": ("ticks", "seconds"), "frames": ("seconds", "ticks")}  # its own; the other


class Manifest(BaseModel):
    """Paths are relative to the file, and durations are seconds."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    name: Text | None = None
    kind: Literal["turns", "frames"] = "turns"
    url: Text
    serve: Text | None = None
    allow_hosts: tuple[Text, ...] | None = None
    adapter: Text = "adapter.js"
    replay: Text | None = None  # a script that defines draw(canvas, state)
    players: dict[str, Text] = {}
    viewport: Viewport = Viewport(width=640, height=720)
    ticks: int = Field(default=10_000, gt=0)
    stall: int | None = Field(default=None, gt=0)  # ticks with no score
    seconds: float = Field(default=120, gt=0, le=_LONGEST)  # of a frames game
    touch: bool = False  # a game that takes a finger and no mouse
    unit: Text = "move"  # what a watcher calls a tick
    autoplay: int = Field(default=100, gt=0)  # ticks that a watched player makes unasked
    hold: float = Field(default=0.032, ge=0, le=10)  # an engine that polls misses a shorter press
    patience: float = Field(default=5, gt=0, le=600)  # of the game's time, for a move to show
    timeout: float = Field(default=60, gt=0, le=3600)  # of real time, for the page to answer

    @model_validator(mode="after")
    def _url_fits_the_server(self) -> Self:
        if "{port}" in self.url and not self.serve:
            raise ValueError("url has {port}, which needs a `serve` command to listen on it")
        if self.serve and not _WEB.match(self.url):
            raise ValueError("with `serve`, url is the server's, as in http://127.0.0.1:{port}/")
        return self

    @model_validator(mode="after")
    def _cap_fits_the_kind(self) -> Self:
        cap, other = _CAPS[self.kind]
        if other in self.model_fields_set:
            raise ValueError(f"a game of kind {self.kind} is capped by `{cap}`, not by `{other}`")
        return self


@dataclass(frozen=True)
class PlayableGame:
    name: str
    path: Path  # of the manifest
    settings: Manifest
    adapter: str = field(repr=False)
    painter: str = field(repr=False)  # or "", when the replay needs pictures
    withheld: str | None = None  # a variable with a model's key, which `serve` must not get

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def url(self) -> str:
        """Checked only here, since a game that is played at --url may not be built locally."""
        return address(self.settings.url, self.folder, f"{shown_path(self.path)}: url")

    @property
    def players(self) -> dict[str, Path]:
        return {name: self.folder / file for name, file in self.settings.players.items()}


def load_game(name_or_path: str | Path, withheld: str | None = None) -> PlayableGame:
    path = _find(str(name_or_path))
    settings = read_settings(path, Manifest, "url: index.html")
    folder, shown = path.parent, shown_path(path)
    files = {"adapter": settings.adapter, "replay": settings.replay}
    for setting, file in (files | {f"players.{n}": f for n, f in settings.players.items()}).items():
        if file and not (folder / file).is_file():
            raise BadInput(f"{shown}: {setting}: there is no file {file} beside it")
    adapter, painter = (
        read_text(folder / file, _SCRIPT_KILOBYTES) if file else "" for file in files.values()
    )
    return PlayableGame(settings.name or folder.name, path, settings, adapter, painter, withheld)


def capped(game: PlayableGame, ticks: int | None, seconds: float | None) -> PlayableGame:
    """With the cap that a flag gives, in place of the manifest's."""
    name, other = _CAPS[game.settings.kind]
    flags = {"ticks": ticks, "seconds": seconds}
    if flags[other] is not None:
        raise BadInput(f"{game.name} is capped by --{name}, not by --{other}")
    if (cap := flags[name]) is None:
        return game
    if not 0 < cap <= _LONGEST:
        raise BadInput(f"--{name} takes a number above 0 and up to {_LONGEST:,}, not {cap:g}")
    return replace(game, settings=game.settings.model_copy(update={name: cap}))


def build_of(game: PlayableGame, given: str | None, flag: str) -> str:
    """The address that a flag gives, from the current folder, or else the game's own."""
    if given is None:
        return game.url
    if "{port}" in given and not game.settings.serve:
        raise BadInput(f"{flag}: {given} has {{port}}, but {game.name} has no `serve` command")
    return address(given, Path.cwd(), flag)


def address(given: str, folder: Path, place: str) -> str:
    """A web address as it is, or that of a file, which may have a query."""
    if _WEB.match(given):
        return given
    name, *rest = re.split(r"([?#])", given, maxsplit=1)
    file = Path(unquote(urlsplit(name).path)) if name.startswith("file:///") else folder / name
    file = file / "index.html" if file.is_dir() else file
    if not name or not file.is_file():
        raise BadInput(
            f'{place}: "{given}" is no file, and does not start with http:// or https://'
        )
    return file.resolve().as_uri() + "".join(rest)


def _find(given: str) -> Path:
    """A bare name is a practice game's, unless a game of that name lies here."""
    path, practice = Path(given), practice_games()
    if (path / MANIFEST).is_file():
        return (path / MANIFEST).resolve()
    if given in practice:
        return practice[given]
    if path.is_file():
        return path.resolve()
    raise BadInput(
        f'there is no game "{given}". Name one of {", ".join(practice)}, '
        f"or a folder that holds {MANIFEST}"
    )
