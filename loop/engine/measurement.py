"""All the attempts behind one entry of the notebook. No pass leaves it without the control."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from loop.engine.budget import Allowance, OutOfRoom
from loop.engine.scheduler import Scheduler
from loop.records import Control, Entry, Evidence, Files, Outcome, Request, Role, Shot
from loop.referee.comparison import PlannedAttempt
from loop.tasks.browser.control import check, unchecked

E = TypeVar("E", bound=Entry)
FOR_THE_CONTROL = 4  # attempts, for two paths
_UNCHECKED = "it was cut short before the control could show that this pass means something"


class Measurement:
    def __init__(
        self,
        scheduler: Scheduler,
        files: Files,
        allowance: Allowance | None = None,
        control: Control | None = None,
        champion: tuple[Files, Control] | None = None,
        virtual: bool = False,
    ) -> None:
        """`control` is what is already known of `files`."""
        self._scheduler, self.files, self.virtual = scheduler, files, virtual
        self._champion, self._champions_control = champion or ({}, Control())
        self.workers, self.pairs = scheduler.workers, scheduler.pairs
        self.allowance, self.control = allowance or Allowance(), control or Control()
        self.rivals: list[Outcome] = []
        self.controls: list[Outcome] = []
        self._own: list[Outcome] = []
        self._checks: list[Outcome] = []
        self._rival_checks: list[Outcome] = []

    @property
    def left(self) -> float:
        lists = self._own, self.rivals, self.controls, self._checks, self._rival_checks
        return self.allowance.attempts - sum(map(len, lists))

    @property
    def outcomes(self) -> list[Outcome]:
        """The version's own, with honest passes only."""
        waiting = unchecked(self.control, self._own)
        outcomes = [
            replace(o, status="void", error=_UNCHECKED)
            if o.status == "pass" and o.path in waiting
            else o
            for o in self._own
        ]
        if self.control.flaw:  # what the coder needs to see is the run with dead input
            telling = [o for o in self.controls if o.ending in ("returned", "stopped")]
            shown = (telling or self.controls or [Outcome(0, "void")])[-1].evidence
            outcomes = [_showing(o, shown) if o.status == "pass" else o for o in outcomes]
        return self.control.honest(outcomes)

    def resume(self, outcomes: Sequence[Outcome]) -> None:
        """Takes in attempts that were made, and paid for, before a kill."""
        self._own += outcomes
        self.allowance = replace(self.allowance, attempts=self.allowance.attempts + len(outcomes))

    def measure(
        self,
        runs: Sequence[PlannedAttempt],
        goes_on: Callable[[Outcome], bool] = lambda outcome: True,
    ) -> list[Outcome]:
        """Stops early, with fewer outcomes, after one that `goes_on` refuses."""
        outcomes = self._run(runs, goes_on)
        for control in check(self.control, self._own, self._deaden):
            self.control = control
        return [
            outcome if runs[index].rival else self.control.honest([outcome])[0]
            for index, outcome in outcomes.items()
        ]

    def recheck(
        self, seeds: Sequence[int], virtual: bool, role: Role, rival: bool
    ) -> list[Outcome]:
        """On the clock that is named, and apart from the score."""
        runs = [PlannedAttempt(seed, rival=rival, role=role) for seed in seeds]
        outcomes = self._run(runs, lambda outcome: True, checks_virtual=virtual).values()
        return list(outcomes) if rival else self.control.honest(outcomes)

    def fill(self, entry: E) -> E:
        return replace(
            entry,
            outcomes=tuple(self.outcomes),
            rivals=tuple(self.rivals),
            controls=tuple(self.controls),
            checks=tuple(self._checks),
            rival_checks=tuple(self._rival_checks),
            control=self.control,
        )

    def _deaden(self, seeds: Sequence[int], dead_from: int) -> list[Outcome]:
        runs = [PlannedAttempt(seed) for seed in seeds]
        return list(self._run(runs, lambda outcome: True, dead_from).values())

    def _run(
        self,
        runs: Sequence[PlannedAttempt],
        goes_on: Callable[[Outcome], bool],
        dead_from: int = 0,
        checks_virtual: bool | None = None,
    ) -> dict[int, Outcome]:
        own, theirs, virtual = self.controls if dead_from else self._own, self.rivals, self.virtual
        if checks_virtual is not None:
            own, theirs, virtual = self._checks, self._rival_checks, checks_virtual
        requests = [
            Request(self._champion if run.rival else self.files, run.seed, dead_from, virtual)
            for run in runs
        ]
        seen: list[tuple[int, Outcome]] = []
        going = True

        def may_start(running: int) -> bool:
            return going and running + len(seen) < self.left and self._has_time(running + len(seen))

        try:
            for index, outcome in self._scheduler.stream(requests, may_start, self.allowance):
                if runs[index].rival:
                    (outcome,) = self._champions_control.honest([outcome])
                seen.append((index, replace(outcome, role=runs[index].role, virtual=virtual)))
                self._scheduler.listener.attempted(outcome, runs[index].rival)
                going = (outcome.status == "void" or goes_on(outcome)) and going
        finally:
            # In the order asked for, so that no verdict depends on which worker was quicker.
            seen.sort(key=lambda entry: entry[0])
            for index, outcome in seen:
                (theirs if runs[index].rival else own).append(outcome)
        counted = {index: outcome for index, outcome in seen if outcome.status != "void"}
        if going and len(counted) < len(requests):
            limit = "attempts" if self.left < 1 else "hours"
            raise OutOfRoom(limit, f"limits.{limit} leaves no room for more")
        return counted

    def _has_time(self, begun: int) -> bool:
        """A baseline needs one attempt, however late it is."""
        is_first = not (begun or self._own or self.rivals)
        return is_first or time.monotonic() < self.allowance.until


def _showing(outcome: Outcome, evidence: Evidence | None) -> Outcome:
    """The run with dead input, and then what the test should have told it from."""
    dead, landmarks = evidence or Evidence(), (outcome.evidence or Evidence()).landmarks
    caption = "the canvas after the judge was met, when the game had its input"
    live = [Shot(caption, landmarks.judged, landmarks.judged)] if landmarks else []
    notes = tuple((f"{title}, in the control's run", text) for title, text in dead.notes)
    return replace(outcome, evidence=Evidence(notes, (*dead.shots, *live), landmarks))
