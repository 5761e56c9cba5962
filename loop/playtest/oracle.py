"""PLAYTEST.md, the one definition of "working": settings for both rungs, prose for the model."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from loop.errors import BadInput
from loop.kit.conditions import Condition
from loop.kit.regions import Edges, edges
from loop.kit.settings import Text
from loop.study.front_matter import read_document
from loop.study.settings import Backend, Viewport
from loop.study.text_file import shown_path

ORACLE = "PLAYTEST.md"
Builtin = Literal["dock", "board", "webgl", "errors", "modes"]
BUILTINS: tuple[Builtin, ...] = ("dock", "board", "webgl", "errors", "modes")
PLAY = "play"  # a check only of the games that name a test
Place = str | Edges  # a selector, or a region of the board
_COMMENTED = 'it is empty. A selector that starts with # needs quotes, as in "#dock"'


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _selector(value: Any) -> Any:
    if value is None:
        raise ValueError(_COMMENTED)
    return value


def _place(value: Any) -> Place | None:
    if _selector(value) is False:
        return None
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, list) and all(type(edge) in (int, float) for edge in value):
        return edges(value)
    raise ValueError(
        "give a selector, a region of the board as [left, top, right, bottom], or false"
    )


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _unique(names: Sequence[str], what: str) -> None:
    folded = [name.casefold() for name in names]
    if twice := next((name for name in names if folded.count(name.casefold()) > 1), None):
        raise ValueError(f'two {what} are named "{twice}". Rename one')


Selector = Annotated[Text, BeforeValidator(_selector)]
Name = Annotated[str, Field(min_length=1, max_length=80, pattern=r"^[^\n]*$")]
Seconds = Annotated[float, Field(ge=0, le=3600)]


class _Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Invariant(Condition):
    name: Name | None = None
    never: bool = False
    after_tap: bool = False

    @field_validator("name")
    @classmethod
    def _its_own(cls, name: str | None) -> str | None:
        if name in BUILTINS:
            raise ValueError(f'"{name}" is a built-in check. Choose another name')
        return name

    @property
    def label(self) -> str:
        return self.name or f"{'never: ' if self.never else ''}{self.describe()}"


Invariants = Annotated[tuple[Invariant, ...], BeforeValidator(_listed)]


class Play(_Settings):
    test: Text  # a promoted test's folder, from the oracle's
    url: str = ""  # where the test starts, relative to the game's address
    timeout: float = Field(default=600, gt=0, le=86_400)

    @field_validator("url")
    @classmethod
    def _parses(cls, url: str) -> str:
        urlsplit(url)
        return url


def _play(value: Any) -> Any:
    return {"test": value} if isinstance(value, str) else None if value is False else value


class Rules(_Settings):
    """Set for the library, a game or a mode. The narrowest wins, and lists add up."""

    board: Selector = "canvas"
    share: float = Field(default=0.25, gt=0, le=1)
    drawn: bool = False
    dock: Annotated[Place | None, PlainValidator(_place)] = None
    tap: Annotated[Place | None, PlainValidator(_place)] = None
    play: Annotated[Play | None, BeforeValidator(_play)] = None
    webgl: bool = False
    device: Text = "iPhone 15"
    viewport: Viewport | None = None
    timeout: float = Field(default=30, gt=0, le=3600)
    grace: Seconds = 5
    watch: Seconds = 3
    ignore: Annotated[
        tuple[Annotated[Text, AfterValidator(_pattern)], ...], BeforeValidator(_listed)
    ] = ()
    skip: Annotated[tuple[Builtin, ...], BeforeValidator(_listed)] = ()
    invariants: Invariants = ()

    @field_validator("invariants")
    @classmethod
    def _told_apart(cls, invariants: tuple[Invariant, ...]) -> tuple[Invariant, ...]:
        _unique([each.name for each in invariants if each.name], "invariants")
        return invariants

    def under(self, wider: "Rules") -> "Rules":
        values = {name: getattr(wider, name) for name in Rules.model_fields}
        for name in self.model_fields_set & values.keys():
            adds_up = name in ("ignore", "skip", "invariants")
            values[name] = values[name] + getattr(self, name) if adds_up else getattr(self, name)
        return Rules.model_construct(**values)


class Mode(Rules):
    name: Name
    url: Text | None = None  # relative to the game's
    enter: Annotated[tuple[Selector, ...], BeforeValidator(_listed)] = ()
    expect: Invariants = ()

    @field_validator("url")
    @classmethod
    def _parses(cls, url: str | None) -> str | None:
        urlsplit(url or "")
        return url


def _modes(value: Any) -> Any:
    """Takes names, `name: settings` pairs, and mappings with a `name`."""
    items = [{k: v} for k, v in value.items()] if isinstance(value, dict) else _listed(value)
    modes = []
    for item in items:
        if isinstance(item, dict) and len(item) == 1 and "name" not in item:
            [(name, body)] = item.items()
            item = {"name": name, **(body if isinstance(body, dict) else {"url": body})}
        modes.append(item if isinstance(item, dict) else {"name": item})
    return modes


Modes = Annotated[tuple[Mode, ...], BeforeValidator(_modes)]


class LibraryGame(Rules):
    name: Name
    url: Text
    modes: Modes | None = None
    notes: str = ""  # prose for the model

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        try:
            parts = urlsplit(url.replace("{port}", "1"))
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        if not (is_whole or url.startswith("file:///")):
            raise ValueError(f'"{url}" must be an address such as http://127.0.0.1:{{port}}/a.html')
        return url


class ReviewLimits(_Settings):
    usd: float | None = Field(default=10, ge=0)  # a day


class Issues(_Settings):
    repo: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")] | None = None
    label: Annotated[str, Field(pattern=r"^[^,]{1,50}$")] = "playtest"
    branch: Annotated[str, Field(pattern=r"^\w[\w/-]*$")] | None = "playtest-screenshots"


class Library(Rules):
    serve: Text | None = None
    allow_hosts: Annotated[tuple[Text, ...], BeforeValidator(_listed)] | None = None
    modes: Modes = ()
    vision: Backend = Backend(provider="anthropic")
    limits: ReviewLimits = ReviewLimits()
    issues: Issues = Issues()
    games: Annotated[tuple[LibraryGame, ...], Field(min_length=1)]

    @field_validator("games")
    @classmethod
    def _can_be_visited(
        cls, games: tuple[LibraryGame, ...], info: ValidationInfo
    ) -> tuple[LibraryGame, ...]:
        _unique([game.name for game in games], "games")
        for game in games:
            if "{port}" in game.url and not info.data.get("serve"):
                raise ValueError(f"{game.name}'s url has {{port}}, which needs a `serve` command")
            modes = info.data.get("modes", ()) if game.modes is None else game.modes
            _unique([mode.name for mode in modes], f"modes of {game.name}")
            plain = [
                m.name for m in modes if not (m.url or m.enter or m.model_fields_set - {"name"})
            ]
            if "{mode}" in game.url and not modes:
                raise ValueError(f"{game.name}'s url has {{mode}}, which needs `modes`")
            if "{mode}" not in game.url and len(plain) > 1:
                raise ValueError(
                    f"nothing tells {game.name}'s modes {plain[0]} and {plain[1]} apart. Put "
                    "{mode} in its url, or give a mode a `url` or a control to `enter` it by"
                )
        return games

    @model_validator(mode="after")
    def _can_judge(self) -> Self:
        if not (self.vision.is_model or self.vision.provider == "auto"):
            raise ValueError("vision: a review needs a model: anthropic, gemini or openai:MODEL")
        return self

    def chosen(self, names: Sequence[str]) -> tuple[LibraryGame, ...]:
        known = [game.name for game in self.games]
        for name in names:
            if name not in known:
                [close] = get_close_matches(name, known, n=1, cutoff=0)
                raise BadInput(f'--game: the oracle has no "{name}". Did you mean "{close}"?')
        return tuple(game for game in self.games if not names or game.name in names)


class Oracle(_Settings):
    path: Path
    library: Library
    prose: str


def load_oracle(place: Path) -> Oracle:
    path = (place / ORACLE if place.is_dir() else place).resolve()
    if not path.is_file():
        raise BadInput(f"{shown_path(path)}: not found. `nightloop playtest init` writes one")
    library, prose = read_document(path, Library, "games: [{name: slot, url: ...}]")
    return Oracle(path=path, library=library, prose=re.sub(r"(?s)<!--.*?-->", "", prose).strip())
