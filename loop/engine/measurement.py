"""All the attempts behind one entry of the notebook. No pass leaves it unconfirmed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from loop.engine.budget import Allowance, OutOfRoom
from loop.engine.scheduler import Scheduler
from loop.records import Control, Entry, Files, MutantResult, Outcome, PlantedFault, Request, Role
from loop.referee.comparison import PlannedAttempt
from loop.referee.history import History
from loop.referee.score import Score
from loop.tasks import MutantRun, Rerun, Task

E = TypeVar("E", bound=Entry)
GoesOn = Callable[[Outcome], bool]


@dataclass
class Measurement:
    task: Task
    scheduler: Scheduler
    files: Files
    allowance: Allowance = field(default_factory=Allowance)
    control: Control = field(default_factory=Control)  # what is known of `files`
    champion: Files = field(default_factory=dict)
    champions_control: Control = field(default_factory=Control)
    fast: bool = False

    def __post_init__(self) -> None:
        self._own: list[Outcome] = []
        self.rivals: list[Outcome] = []
        self.controls: list[Outcome] = []
        self._checks: list[Outcome] = []
        self._rival_checks: list[Outcome] = []
        self._mutated: list[Outcome] = []
        self.mutants: Sequence[MutantResult] = ()
        self._unclaimed: list[Outcome] = []  # controls that were run before they were asked for
        self._counts_from, self._has_counted_a_pass = 0, False

    @property
    def left(self) -> float:
        lists = self._own, self.rivals, self.controls, self._checks, self._rival_checks
        return self.allowance.attempts - sum(map(len, lists)) - len(self._mutated)

    @property
    def outcomes(self) -> list[Outcome]:
        """The version's own, with confirmed passes only."""
        return self.task.confirmation.confirmed(self._own, self.control, self.controls)

    @property
    def counted(self) -> list[Outcome]:
        """Those of them that the referee goes by."""
        return self.control.honest(Score(self._own[self._counts_from :]).outcomes)

    @property
    def counted_false_passes(self) -> bool:
        """A late control can show that the passes which the referee has seen meant nothing."""
        return bool(self.control.flaw) and self._has_counted_a_pass

    def start_counting_again(self) -> None:
        self._counts_from, self._has_counted_a_pass = len(self._own), False

    def resume(self, outcomes: Sequence[Outcome]) -> None:
        """Takes in attempts that were made, and paid for, before a kill."""
        self._own += outcomes
        self.allowance = replace(self.allowance, attempts=self.allowance.attempts + len(outcomes))

    def measure(
        self, planned: Sequence[PlannedAttempt], goes_on: GoesOn = lambda outcome: True
    ) -> list[Outcome]:
        """Stops early, with fewer outcomes, after one that `goes_on` refuses. Any that have a
        fault are controls, which spend their time waiting, and so are best run beside the rest."""
        outcomes = self._run(planned, self._own, self.rivals, self.fast, goes_on=goes_on)
        self._unclaimed += [outcomes.pop(i) for i in sorted(outcomes) if planned[i].fault]
        for control in self.task.confirmation.confirm(self.control, self._own, self._run_controls):
            self.control = control
        own = {i: self.control.honest([o])[0] for i, o in outcomes.items() if not planned[i].rival}
        self._has_counted_a_pass |= Score(own.values()).passes > 0
        return list((outcomes | own).values())

    def mutant_run(self, seeds: Sequence[int]) -> MutantRun | None:
        return self.task.mutant_run(seeds, partial(self._run_with, self._mutated))

    def replay(self, seeds: Sequence[int]) -> list[Outcome]:
        """Apart from the score."""
        planned = [PlannedAttempt(seed, role="replay") for seed in seeds]
        return list(self._run(planned, self._checks, [], self.fast).values())

    def peek(self, seed: int) -> Outcome:
        """Apart from the score, and with no control."""
        return self._run([PlannedAttempt(seed, is_a_peek=True)], self._checks, [], self.fast)[0]

    def cross_check(self, seeds: Iterator[int], spare: int, lost: bool = False) -> str | None:
        """How the fast mode misleads about this version. Room is left for `spare` attempts."""
        with suppress(OutOfRoom):  # the certificate, which is never fast, has the last word
            if self.fast:
                return self.task.fast_mode.mismatch(self.outcomes, self._rerun(spare), seeds, lost)
        return None

    def cross_check_champion(self, past: History, seeds: Iterator[int], spare: int) -> str | None:
        with suppress(OutOfRoom):
            if self.fast:
                rerun = self._rerun(spare, rival=True)
                return self.task.fast_mode.champions_mismatch(past, rerun, seeds)
        return None

    def fill(self, entry: E) -> E:
        return replace(
            entry,
            outcomes=tuple(self.outcomes),
            rivals=tuple(self.rivals),
            controls=tuple(self.controls),
            checks=tuple(self._checks),
            rival_checks=tuple(self._rival_checks),
            mutated=tuple(self._mutated),
            control=self.control,
            mutants=tuple(self.mutants),
        )

    def _run_controls(self, faults: Sequence[tuple[int, PlantedFault]]) -> list[Outcome]:
        found, wanted = [], []
        for seed, fault in faults:
            if ready := [o for o in self._unclaimed if o.dead_from == fault.dead_from]:
                self._unclaimed.remove(ready[0])
                found.append(ready[0])
            else:
                wanted.append((seed, fault))
        return found + self._run_with(self.controls, wanted)

    def _run_with(
        self, into: list[Outcome], faults: Sequence[tuple[int, PlantedFault]]
    ) -> list[Outcome]:
        planned = [PlannedAttempt(seed, fault=fault) for seed, fault in faults]
        return list(self._run(planned, into, [], self.fast).values())

    def _rerun(self, spare: int, rival: bool = False) -> Rerun:
        def rerun(seeds: Sequence[int], fast: bool, role: Role) -> list[Outcome]:
            if seeds and self.left - len(seeds) < spare + self.task.confirmation.attempts:
                raise OutOfRoom("attempts", "a new baseline would not fit")
            if seeds and not fast and (known := [*self._own, *self.rivals]):
                words = self.task.fast_mode.activity
                self.scheduler.listener.say(self.scheduler.estimate(words, len(seeds), known))
            planned = [PlannedAttempt(seed, rival, role) for seed in seeds]
            outcomes = self._run(planned, self._checks, self._rival_checks, fast).values()
            return list(outcomes) if rival else self.control.honest(outcomes)

        return rerun

    def _run(
        self,
        planned: Sequence[PlannedAttempt],
        own: list[Outcome],
        rivals: list[Outcome],
        fast: bool,
        goes_on: GoesOn = lambda outcome: True,
    ) -> dict[int, Outcome]:
        """Adds every outcome to `own` or `rivals`. Returns those that are not void, by index."""
        requests = [
            Request(self.champion if p.rival else self.files, p.seed, p.fault, fast, p.is_a_peek)
            for p in planned
        ]
        seen: list[tuple[int, Outcome]] = []
        going = True

        def may_start(running: int) -> bool:
            return going and running + len(seen) < self.left and self._has_time(running + len(seen))

        try:
            for index, outcome in self.scheduler.stream(requests, may_start, self.allowance):
                if planned[index].rival:
                    (outcome,) = self.champions_control.honest([outcome])
                seen.append((index, outcome.labelled(planned[index].role, fast)))
                self.scheduler.listener.attempted(outcome, planned[index].rival)
                if outcome.status != "void" and not planned[index].fault:
                    going = goes_on(outcome) and going
        finally:
            # In the order asked for, so that no verdict depends on which worker was quicker.
            seen.sort(key=lambda entry: entry[0])
            for index, outcome in seen:
                into = self.controls if planned[index].is_a_control else own
                (rivals if planned[index].rival else into).append(outcome)
        counted = {index: outcome for index, outcome in seen if outcome.status != "void"}
        if going and len(counted) < len(requests):
            limit = "attempts" if self.left < 1 else "hours"
            raise OutOfRoom(limit, f"limits.{limit} leaves no room for more")
        return counted

    def _has_time(self, begun: int) -> bool:
        """A baseline needs one attempt, however late it is."""
        is_first = not (begun or self._own or self.rivals)
        return is_first or time.monotonic() < self.allowance.until
