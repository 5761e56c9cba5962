"""One attempt, as a job for a worker."""

import tempfile
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from playwright.sync_api import Error

from loop.browser.chromium import end_trace, start_trace
from loop.browser.context import WorkerContext
from loop.errors import SiteRefused
from loop.kit.meters import LONGEST_SECONDS
from loop.kit.refusals import AccessRefused
from loop.kit.session import Secrets
from loop.kit.vision.fixture import GameVision
from loop.records import DeadEnding, Evidence, Outcome, Request
from loop.system.files import write_files
from loop.tasks.browser.endpoints import Replies
from loop.tasks.browser.evidence import breach_shots, gather
from loop.tasks.browser.ladder import rung
from loop.tasks.browser.mutants.visit import MutatedVisit
from loop.tasks.browser.peek import whole_story
from loop.tasks.browser.runner import PytestResult, run_test, tripwires
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.surveyed_visit import SurveyedVisit
from loop.tasks.browser.suspicions import Reaction
from loop.tasks.browser.variations import NO_VARIATION, HarmlessChange, variation_of
from loop.tasks.browser.visit import SeenFrame, Visit, visiting

BROWSER_DOWN = "the browser went down"
_KITS_WAITS = 15  # seconds: more than any default timeout of `game` and `vision`


@dataclass(frozen=True)
class Attempt:
    setup: Setup
    request: Request
    test: str
    states: tuple[str, ...]
    motion: bool  # vision needs two frames
    study_folder: Path  # for the modules that the test imports and the coder may not edit

    @property
    def seconds(self) -> float:
        """With dead input the test must have the time to run into its own timeouts."""
        limit = self.setup.browser.timeout
        return limit + max(_KITS_WAITS, limit) if self.request.dead_from else limit

    @property
    def most_seconds(self) -> float:
        """Then the parent takes the worker to have hung. Meters may be waited for meanwhile."""
        return self.seconds + (LONGEST_SECONDS if self.setup.browser.meters else 0)

    def __call__(self, worker: WorkerContext) -> tuple[Outcome, list[Reaction], Replies]:
        request = self.request
        traces = None if request.fault else self.setup.traces
        virtual_seed = request.seed if request.fast else None
        try:
            with visiting(
                worker, self.setup, request.dead_from, virtual_seed, self._kind, self._variation
            ) as visit:
                if traces:
                    start_trace(visit.page.context)
                outcome = visit.completed(self.play(visit, worker))
                if request.is_a_peek and outcome.status != "void":
                    outcome = replace(outcome, evidence=whole_story(visit))
                outcome = replace(outcome, suspicions=tuple(visit.page_errors.faults))
                if traces:
                    keep, private = outcome.status == "fail", self.setup.access.private
                    end_trace(visit.page.context, traces, outcome.seed, keep, private)
        except Error as error:
            if worker.browser_is_up and "has been closed" not in error.message:
                raise
            return Outcome(self.request.seed, "void", error=BROWSER_DOWN), [], {}
        if visit.virtual:
            if visit.virtual.is_lost:
                worker.skips_draws = False
                return self(worker)
            outcome = replace(outcome, unstepped=tuple(visit.virtual.unstepped))
        return outcome, visit.reactions, visit.endpoints.replies

    @property
    def _kind(self) -> Callable[..., Visit]:
        fault = self.request.fault
        if fault and fault.mutant:
            return partial(MutatedVisit, fault.mutant, fault.first_input)
        return SurveyedVisit if fault and not fault.dead_from else Visit

    @property
    def _variation(self) -> HarmlessChange:
        is_plain = self.request.fault or not self.setup.varies
        return NO_VARIATION if is_plain else variation_of(self.request.seed)

    def play(self, visit: Visit, worker: WorkerContext) -> Outcome:
        seed, dead_from = self.request.seed, self.request.dead_from
        worker.start_clock()
        visit.refusals.waits_for_the_test = True
        try:
            visit.open(self.setup.site.url(seed))
        except AccessRefused as refusal:
            raise SiteRefused(f"the site did not open: {refusal.message}") from None
        except Error as error:
            reason = error.message.partition("\n")[0]
            return Outcome(seed, "void", error=f"the site did not open: {reason}")
        visit.time_is_up = lambda: worker.has_used(self.seconds) or self._is_over(visit)
        ending = self._run(visit, worker)
        if visit.refusals.standing and not self.setup.secrets:  # with those, an edit may get in
            raise SiteRefused(f"the site did not open: {visit.refusals.standing}")
        with suppress(AssertionError):  # it notes an overrun that no call of the kit saw
            visit.time_passed()
        visit.time_is_up = lambda: False
        progress = visit.conclude(returned=not ending.error)
        settings, is_excused = self.setup.browser, _failed_on_a_breach(visit, ending)
        if is_excused and not dead_from:
            progress = replace(progress, passed=True)
        height, stage = rung([m.name for m in settings.milestones], progress, settings.rounds)
        seconds = round(visit.seconds, 2)
        outcome = Outcome(seed, "pass", height, stage, seconds=seconds, dead_from=dead_from)
        outcome = replace(
            outcome,
            states=visit.strip.states,
            breaches=tuple(breach.words for breach in visit.meters.breaches),
            readings=tuple(visit.meters.readings),
        )
        if dead_from:
            outcome = replace(outcome, ending=_dead_ending(visit, ending))
        landmarks = visit.landmarks()
        if progress.passed:
            path = 0 if is_excused else visit.path or visit.inputs.count
            seen = Evidence(shots=breach_shots(visit), landmarks=landmarks, stills=visit.stills())
            return replace(outcome, path=path, error=ending.error, evidence=seen)
        if not worker.browser_is_up:
            return Outcome(seed, "void", error=BROWSER_DOWN)
        error_text = (
            visit.violation or visit.overrun or ending.error or visit.failure_reason() or ""
        )
        evidence = None
        if not (outcome.ending == "failed" or self.request.mutant):  # those should fail
            evidence = gather(visit, "page." in ending.line, self._variation.words)
            evidence = replace(evidence, landmarks=landmarks, stills=visit.stills())
        return replace(
            outcome, status="fail", error=error_text, line=ending.line, evidence=evidence
        )

    def _is_over(self, visit: Visit) -> bool:
        """The time limit holds for the virtual clock's time too."""
        return bool(
            visit.virtual and (visit.virtual.is_lost or visit.seconds_of_the_timeout > self.seconds)
        )

    def _run(self, visit: Visit, worker: WorkerContext) -> PytestResult:
        vision = GameVision(
            visit.game, worker, self.states, visit, self.motion, self.setup.browser.decimal_mark
        )
        fixtures = {
            "page": visit.page,
            "game": visit.game,
            "vision": vision,
            "replies": visit.replies,
            "secrets": Secrets(self.setup.secrets),
        }
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            write_files(folder, self.request.files)
            roots = [
                root
                for base in (folder, self.study_folder)
                for root in ((base / self.test).parent, base)
            ]
            lent = (
                visit.virtual.lent_to_a_test(visit.game, vision, visit.replies)
                if visit.virtual
                else nullcontext()
            )
            with tripwires(visit, self.request), lent:
                return run_test(folder, self.test, fixtures, roots)


def _failed_on_a_breach(visit: Visit, ending: PytestResult) -> bool:
    """The test's own check failed after the very round in which the game broke an invariant."""
    broke = any(breach.round == visit.rounds_done for breach in visit.meters.breaches)
    by_a_check = ending.error.startswith("AssertionError") and not (
        visit.violation or visit.overrun
    )
    return broke and by_a_check


def _dead_ending(visit: Visit, ending: PytestResult) -> DeadEnding:
    if not visit.inputs.are_dead or 0 < visit.path < visit.inputs.dead_from:
        return "missed"
    if visit.rounds_done:
        return "responded"
    if visit.violation or visit.overrun:
        return "stopped"
    return "failed" if ending.error else "returned"


_MOST_FRAMES = 400


@dataclass(frozen=True)
class FilmedAttempt:
    attempt: Attempt
    tail_seconds: float  # a test often ends before the round does

    def __call__(self, worker: WorkerContext) -> tuple[Outcome, list[SeenFrame]]:
        with visiting(worker, self.attempt.setup) as visit:
            visit.film = []
            outcome = self.attempt.play(visit, worker)
            with suppress(Error, AssertionError):  # the test closed its page
                visit.game.wait(self.tail_seconds * 1000 if visit.film else 0)
            return outcome, visit.film[:_MOST_FRAMES]
