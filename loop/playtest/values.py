"""One game in one mode, and what a visit to it found."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

from loop.playtest.oracle import BUILTINS, Invariant, Library, LibraryGame, Mode, Rules

NO_MODE = "default"


@dataclass(frozen=True)
class Target:
    game: LibraryGame
    mode: Mode | None
    url: str
    rules: Rules

    @property
    def mode_name(self) -> str:
        return self.mode.name if self.mode else NO_MODE

    @property
    def invariants(self) -> tuple[Invariant, ...]:
        """The oracle's, and what its mode expects."""
        return self.rules.invariants + (self.mode.expect if self.mode else ())

    @property
    def address(self) -> str:
        """To show: without a name and password."""
        return re.sub(r"^(\w+://)[^/?#]*@", r"\1", self.url)

    @property
    def stem(self) -> str:
        return f"{slug(self.game.name)}.{slug(self.mode_name)}"

    def __str__(self) -> str:
        return f"{self.game.name} ({self.mode.name})" if self.mode else self.game.name


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    covered: bool = True  # False when there was nothing to check, or no way to
    after_tap: bool = False  # which screenshot shows it


@dataclass(frozen=True)
class VisitResult:
    target: Target
    checks: tuple[Check, ...] = ()
    before: bytes = field(default=b"", repr=False)  # the screen, before and after the tap
    after: bytes = field(default=b"", repr=False)
    played: bytes = field(default=b"", repr=False)  # where its promoted test failed
    play_log: str = field(default="", repr=False)  # what pytest then said
    outline: str = ""  # the visible elements, for a model that suggests a selector
    gaps: tuple[str, ...] = ()  # what the checks that passed do not show
    unreachable: bool = False
    seconds: float = 0

    @property
    def failures(self) -> list[Check]:
        """Without the checks that a failure kept from being made."""
        return [check for check in self.checks if check.covered and not check.ok]

    def cut_short(self, why: str) -> "VisitResult":
        """A visit that could not end fails `errors`, and passes no check."""
        made = {check.name: check for check in self.failures}
        earlier = f"; {made['errors'].detail}" if "errors" in made else ""
        made["errors"] = Check("errors", False, why + earlier)
        names = dict.fromkeys([*BUILTINS, *(each.label for each in self.target.rules.invariants)])
        unmade = f"not checked: {why}"
        return replace(
            self, checks=tuple(made.get(n, Check(n, False, unmade, False)) for n in names)
        )


def slug(name: str) -> str:
    """A file name that no other name has."""
    plain = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40]
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return plain if plain == name.lower() else f"{plain}_{digest}"


def targets_of(library: Library, game: LibraryGame, port: str) -> list[Target]:
    rules, modes = game.under(library), library.modes if game.modes is None else game.modes
    url = game.url.replace("{port}", port)
    return [Target(game, m, _address(url, m, port), m.under(rules)) for m in modes] or [
        Target(game, None, url, rules)
    ]


def _address(url: str, mode: Mode, port: str) -> str:
    own = (mode.url or "").replace("{port}", port)
    url, own = (text.replace("{mode}", quote(mode.name)) for text in (url, own))
    parts = urlsplit(url)
    if not (own.startswith("?") and parts.query):
        return urljoin(url, own) if own else url
    # A library's games are often one page, told apart by the query that a mode adds to.
    pairs = (
        parse_qsl(query, keep_blank_values=True) for query in (parts.query, urlsplit(own).query)
    )
    merged = {name: value for each in pairs for name, value in each}
    return parts._replace(query=urlencode(merged)).geturl()
