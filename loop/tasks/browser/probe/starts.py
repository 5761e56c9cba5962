"""Scouts a study's game, and says whether its judge is met by the opening screens alone."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.browser.pool import WorkerLost
from loop.browser.site import may_probe
from loop.errors import EnvironmentFailure
from loop.records import Files, MutantResult, Outcome
from loop.referee.wording import ONLY_STARTS
from loop.tasks.browser.probe import scout
from loop.tasks.browser.probe.approach import Approach, allowance
from loop.tasks.browser.probe.navigator import Navigator, OutOfTime
from loop.tasks.browser.probe.route import opening_moves
from loop.tasks.browser.probe.scout import Scouted, ScoutJob
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.probe.watching import NeedsAnotherClock, Watcher
from loop.tasks.browser.setup import Setup

_CAVEAT = f"The judge is met by getting past the opening screens, so this {ONLY_STARTS}."
_SECONDS, _SLACK = 90, 120
Tell = Callable[[str], None]
Explore = Callable[[Callable[[WorkerContext], Any], float, Tell], Any]


@dataclass(frozen=True)
class OpeningJob:
    """Sends the opening's inputs and no more, and says whether the study's judge was met."""

    setup: Setup
    route: tuple[Move, ...]
    found: Scouted

    def __call__(self, host: WorkerContext) -> bool:
        host.start_clock()
        found = self.found
        screen = found.round.screen if found.round else found.furthest
        with closing(Navigator(host, self.setup, 1, _SECONDS)) as navigator:
            navigator.route, navigator.is_virtual = self.route, found.is_virtual
            with suppress(OutOfTime, NeedsAnotherClock, Error, AssertionError):
                watcher = Watcher(navigator)
                if screen and watcher.enter(found.opening, screen):
                    watcher.pause(1000)
                    navigator.visit.judge.conclude()
                    return navigator.visit.rounds_done > 0
        return False


class Scouting:
    def __init__(self, setup: Setup, explore: Explore) -> None:
        self._setup, self._explore = setup, explore
        self._known: tuple[Approach, Scouted] | None = None

    def scout(
        self,
        opening: tuple[Move, ...],
        tell: Tell,
        inputs: int | None = None,
        may_shrink: bool = False,
        is_virtual: bool = True,
    ) -> tuple[Approach, Scouted]:
        """Once it has reached the game, it is not sent again."""
        if self._known and self._known[0].arrived:
            return self._known
        most = allowance(self._setup.browser) if inputs is None else inputs
        job = ScoutJob(self._setup, 1, opening, most, may_shrink, is_virtual)
        try:
            known: tuple[Approach, Scouted] = self._explore(job, scout.SECONDS + _SLACK, tell)
        except WorkerLost as lost:
            raise EnvironmentFailure(f"the probe's browser {lost}") from None
        self._known = known
        return known

    def opening_that_meets_the_judge(self, files: Files, tell: Tell) -> Scouted | None:
        """A server's reply, a rule over meters and `opening_inputs` each rule that out."""
        browser = self._setup.browser
        has_a_reply = any(condition.response or condition.websocket for condition in browser.judge)
        if has_a_reply or browser.invariants or browser.opening_inputs or not may_probe(browser):
            return None
        most = (0 if self._known else scout.SECONDS) + _SECONDS
        tell(f"seeing whether the opening screens alone meet the judge, for at most {most} s")
        with suppress(EnvironmentFailure, WorkerLost):  # attempts tell of such trouble
            way, found = self.scout(opening_moves(files), tell)
            job = OpeningJob(self._setup, way.route, found)
            if found.opening and self._explore(job, _SECONDS + _SLACK, tell):
                return found
        return None

    def caveat(
        self, files: Files, controls: Sequence[Outcome], mutants: Sequence[MutantResult], tell: Tell
    ) -> str | None:
        """For a certificate. The control may have seen the judge met with only the opening live."""
        opening = self._setup.browser.opening_inputs
        unplayed = any(o.ending == "responded" and o.dead_from <= opening + 1 for o in controls)
        # That was chance, if the test fails whenever the first round's input is ignored.
        caught = (result.mutant for result in mutants if result.status == "caught")
        unplayed &= not any(mutant.how == "dead" and mutant.round == 1 for mutant in caught)
        return _CAVEAT if unplayed or self.opening_that_meets_the_judge(files, tell) else None
