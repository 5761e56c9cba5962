"""Simulated nights. The loop, the referee and the certificate are the product's own.

Only the site, the coder and the notebook's disk are stood in for. A version is a true pass rate.
"""

import json
import random
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from loop.coders import CoderContext
from loop.engine.budget import Budget
from loop.engine.loop import Loop
from loop.engine.night import Night
from loop.engine.scheduler import Scheduler
from loop.engine.usage import Usage
from loop.errors import LimitReached
from loop.models import Ledger
from loop.notebook.notebook import Notebook
from loop.records import Certificate, Files, Outcome, Proposal, Record, Request
from loop.referee.history import History
from loop.run.wiring import choose_referee
from loop.study.program import Study
from loop.study.settings import Settings
from loop.system.listener import Listener
from loop.tasks import Task

FILE = "version.json"


@dataclass(frozen=True)
class World:
    fixed: float  # the share of attempts whose outcome the seed decides
    mix: tuple[float, ...] = (0.15, 0.4, 0.3, 0.15)  # better, no effect, worse, broken
    trading: float = 0  # the share of proposals that also trade some seeds for others
    drift: float = 0  # the most that the site takes off a pass rate, in a slow swing
    start: float = 0.2


@dataclass(frozen=True)
class Version:
    """Each seed has a place on a circle, and a version passes those on one arc of it."""

    rate: float
    turn: float = 0  # where the arc begins
    serial: int = 0

    @property
    def text(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def of(cls, text: str | bytes) -> "Version":
        return cls(**json.loads(text))


class Site(Task):
    """`attempts` is its clock."""

    def __init__(self, world: World, night: int) -> None:
        self._world, self._night, self.attempts = world, night, 0
        self._chance = random.Random(f"site {night}")
        self._phase = self._chance.random()

    def passes(self, version: Version, seed: int) -> bool:
        self.attempts += 1
        place = self._chance.random()
        if self._chance.random() < self._world.fixed:
            place = random.Random(seed + (self._night << 32)).random()
        swing = abs(2 * ((self.attempts / 300 + self._phase) % 1) - 1)
        return (place - version.turn) % 1 < version.rate * (1 - self._world.drift * swing)

    def attempt(self, request: Request) -> Outcome:
        passed = self.passes(Version.of(request.files[FILE]), request.seed)
        return Outcome(request.seed, "pass" if passed else "fail", int(passed))

    def describe(self) -> str:
        return ""


class Proposer:
    """A `Coder`. A night's nth proposal is the same whoever judges it."""

    name = "simulated"

    def __init__(self, world: World, night: int) -> None:
        self._world, self._chance = world, random.Random(f"coder {night}")
        self.made: list[tuple[Version, Version]] = []  # parent, child

    def edit(self, parent: Version) -> Version:
        size, trade, shift = (self._chance.random() for _ in range(3))
        gap = 1 - parent.rate
        rates = (
            parent.rate + gap * (0.3 + 0.6 * size),
            parent.rate,
            parent.rate * (0.7 + 0.28 * size),
            0,
        )
        rate = self._chance.choices(rates, self._world.mix)[0]
        # Turning the arc fixes up to all of the failing seeds, and breaks as many others.
        turn = parent.turn + (gap * (0.3 + 0.7 * shift) if trade < self._world.trading else 0)
        self.made.append((parent, Version(rate, turn % 1, len(self.made) + 1)))
        return self.made[-1][1]

    def propose(self, context: CoderContext) -> Proposal:
        child = self.edit(Version.of(context.notebook.champion[FILE]))
        return Proposal(str(child.serial), changes={FILE: child.text.encode()})


class _PlainCopy:
    """As much of a `StudyCopy` as the loop uses."""

    prefix = ""

    def has(self, name: str) -> bool:
        return name == FILE

    has_room_for = has

    def as_git_keeps(self, files: Files) -> Files:
        return files

    def undo_changes_by_others(self) -> list[str]:
        return []


class _Pages:
    """As much of a `Notebook` as the loop uses, in memory."""

    folder = Path(__file__).with_name("nowhere")

    def __init__(self, champion: Files) -> None:
        self.champion, self.history = champion, History()
        self.copy = _PlainCopy()

    def add(self, record: Record, candidate: Files, patch: str) -> None:
        self.history = self.history.with_entry(record)
        self.champion = candidate if record.verdict == "keep" else self.champion

    def add_certificate(self, certificate: Certificate) -> None:
        self.history = self.history.with_entry(certificate)


class _AtOnce(Executor):
    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(call(*args, **kwargs))
        return future


@dataclass(frozen=True)
class NightResult:
    final: Version
    made: list[tuple[Version, Version]]
    kept: set[int]  # serials
    attempts: int
    claimed: bool | None  # it said that the goal was reached; None if it never says
    history: History | None = None


def make_loop(site: Site, first: Version, night: int, workers: int = 1, **values: Any) -> Loop:
    """`values` are settings of program.md."""
    settings = Settings.model_validate({"edit": FILE, "command": {"run": "-"}, **values})
    study = Study(_Pages.folder, "simulated", settings, "", b"", {})
    notebook, listener = cast(Notebook, _Pages({FILE: first.text.encode()})), Listener()
    usage = Usage(Ledger(_Pages.folder / "ledger", 0), notebook.history)
    scheduler = Scheduler(site, _AtOnce(), workers, listener)
    budget = Budget(settings.limits, notebook, usage, unattended=False)
    shared = Night(study, notebook, site, scheduler, budget, night)
    return Loop(shared, choose_referee(settings), CoderContext(study, notebook, ""))


def run_night(world: World, night: int, workers: int = 1, **values: Any) -> NightResult:
    site, proposer = Site(world, night), Proposer(world, night)
    loop = make_loop(site, Version(world.start), night, workers, **values)
    with suppress(LimitReached):  # a certificate can meet one too
        loop.run(proposer)
    return summarise(
        loop, site, proposer, any(c.granted for c in loop.night.notebook.history.certificates)
    )


def summarise(loop: Loop, site: Site, proposer: Proposer, claimed: bool) -> NightResult:
    history = loop.night.notebook.history
    kept = {int(record.summary) for record in history.records if record.verdict == "keep"}
    final = Version.of(loop.night.notebook.champion[FILE])
    return NightResult(final, proposer.made, kept, site.attempts, claimed, history)
