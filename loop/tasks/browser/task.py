"""The browser task, as the parent process sees it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from loop.browser.context import WorkerContext
from loop.browser.pool import Answers, Pool, WorkerLost
from loop.browser.site import Server, open_server
from loop.errors import EnvironmentFailure, LimitReached, Outage, QuotaSpent
from loop.kit import pixels
from loop.kit.regions import Edges
from loop.kit.vision.fixture import VisionBackend
from loop.kit.vision.meter_ocr import MeterReader, read_meter
from loop.kit.vision.ocr import Line, Ocr
from loop.models.doubts import collecting_doubts
from loop.records import Files, MutantResult, Outcome, Request, digest
from loop.referee.events import possible_events
from loop.study.program import PROMPT, Study
from loop.study.settings import Settings
from loop.system.files import read_files, refuse_a_full_disk
from loop.system.processes import Shell
from loop.system.text import clip, one_line
from loop.tasks import MutantRun, RunWithFaults, Task
from loop.tasks.browser.answerers import counting_answers
from loop.tasks.browser.attempt import BROWSER_DOWN, Attempt, FilmedAttempt
from loop.tasks.browser.clock_check import ClockCheck
from loop.tasks.browser.confined import confining
from loop.tasks.browser.control import DeadInputControl
from loop.tasks.browser.endpoints import Endpoints
from loop.tasks.browser.ladder import rung_names
from loop.tasks.browser.legibility import Illegible, in_another_script, unread_on_its_frames
from loop.tasks.browser.manual import manual
from loop.tasks.browser.mutants.run import start_mutant_run
from loop.tasks.browser.probe.starts import Scouting
from loop.tasks.browser.rules import broken_rules
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.sign_in import LockoutGuard
from loop.tasks.browser.suspicions import Reaction, Suspicions
from loop.tasks.browser.taught_reader import TaughtReader
from loop.tasks.browser.version import flaw, read_prompt, test_paths
from loop.tasks.browser.vision_cache import VisionCache
from loop.tasks.browser.visit import SeenFrame

T = TypeVar("T")
_MOST_SUSPICIONS, _CRASHES = 3, 3


class _VisionDown(Exception):
    pass


class BrowserTask(Task):
    confirmation = DeadInputControl()
    has_mutants = has_peeks = True

    def __init__(
        self,
        study: Study,
        folder: Path,
        fixed: Sequence[str],
        setup: Setup,
        vision: VisionBackend,
        ocr: Ocr,
        pool: Pool,
        server: Server,
    ) -> None:
        """`fixed` are the files of `folder` that the coder may not edit."""
        self.fast_mode = ClockCheck(setup.browser)
        self.setup, self._folder, self._pool = setup, folder, pool
        if setup.browser.vision_cache:
            vision = VisionCache(
                vision if vision.name == "local" else TaughtReader(vision, ocr), ocr
            )
        self._vision, self._ocr = vision, ocr
        self._server, self.scrub = server, study.privacy.scrub
        self._suspicions, self._endpoints = Suspicions(), Endpoints()
        self._lockout = LockoutGuard(setup.browser)
        self.scouting = Scouting(setup, self.explore)
        self.pins_seeds = pins_seeds(study.settings)
        self._meter_text = lru_cache(maxsize=512)(partial(read_meter, ocr))
        self._meters = MeterReader(self._meter_text)
        self._crashes: deque[object] = deque(maxlen=100)
        self._helpers = [path for path in fixed if not study.is_hidden(path)]
        pictures = [path for path in fixed if path.startswith("frames/")]
        self._fixed_prompt = read_files(folder, [PROMPT, *pictures] if PROMPT in fixed else [])

    def attempt(self, request: Request) -> Outcome:
        """A model's trouble fails no test, and so neither confirms a pass nor catches a mutant."""
        with collecting_doubts() as doubts, counting_answers() as answered:
            outcome = self._attempt(request)
        if doubts and outcome.status == "fail":
            error = self.scrub(f"vision faltered: {doubts[0]}")
            outcome = Outcome(request.seed, "void", error=error)
        is_unexplained = (
            outcome.status == "fail" and not request.fault and self._vision.name == "local"
        )
        if is_unexplained and (flaw := self.illegible(request.files)):
            outcome = replace(
                outcome, error=self.scrub(f"{outcome.error} ({flaw.what}. {flaw.fix})")
            )
        return (
            outcome if self._vision.name == "local" else replace(outcome, answered=dict(answered))
        )

    def _attempt(self, request: Request) -> Outcome:
        self._server.trim_log()
        job, answers = self._job(request)
        crashed = False
        try:
            outcome, reactions, replies = self._run(job, job.most_seconds, answers)
            outcome = self._with_suspicions(outcome, reactions, request)
            if outage := self._endpoints.outage(replies, outcome.status == "pass"):
                outcome = Outcome(request.seed, "void", error=outage)
            crashed = outcome.error == BROWSER_DOWN
        except _VisionDown as down:
            return Outcome(request.seed, "void", error=self.scrub(str(down)))
        except WorkerLost as lost:
            outcome, crashed = (
                _failure(request, f"the attempt {lost}"),
                lost.killed and lost.started,
            )
            if lost.killed or not lost.started:
                outcome = Outcome(request.seed, "void", error=f"a browser worker {lost}")
        if outcome.status != "pass":
            refuse_a_full_disk()
        if outcome.status == "fail" and (reason := self.setup.site.outage_reason()):
            outcome = Outcome(request.seed, "void", error=reason)
        if outcome.status == "void" and (crashed or self._server.has_crashed):
            outcome = self._after_a_crash(request, outcome)
        return self._scrubbed(outcome)

    def _after_a_crash(self, request: Request, outcome: Outcome) -> Outcome:
        """One that comes again each time the attempt is made is the version's own doing."""
        self._crashes.append(key := (digest(request.files), request.seed, request.fault))
        if list(self._crashes).count(key) < _CRASHES:
            return outcome
        self.outage_reason()
        return _failure(request, f"{outcome.error}, each of the {_CRASHES} times that it was tried")

    def outage_reason(self) -> str | None:
        return (reason := self._server.restart_if_down()) and self.scrub(reason)

    def film(self, request: Request, tail_seconds: float) -> tuple[Outcome, list[SeenFrame]]:
        job, answers = self._job(request)
        try:
            return self._run(
                FilmedAttempt(job, tail_seconds), job.most_seconds + tail_seconds, answers
            )
        except (_VisionDown, WorkerLost) as reason:
            raise EnvironmentFailure(f"an attempt could not be filmed: {reason}") from None

    def _job(self, request: Request) -> tuple[Attempt, Answers]:
        prompt = read_prompt({**self._fixed_prompt, **request.files})
        test = test_paths(request.files)[0]
        motion = self._vision.name == "local" and prompt.watches_motion
        return Attempt(self.setup, request, test, prompt.names, motion, self._folder), {
            "state": _voiding(lambda frame, earlier: self._vision.state(frame, prompt, earlier)),
            "sees": _voiding(self._vision.sees),
            "read": self._ocr.read,
            "meter_text": self._meter_text,
        }

    def _run(self, job: Callable[[WorkerContext], T], seconds: float, answers: Answers) -> T:
        with self._lockout.watching() as lockout:
            return self._pool.run(job, seconds, {**answers, **lockout})

    def validate(self, files: Files, champion: Files) -> str | None:
        return (
            flaw({**self._fixed_prompt, **files})
            or broken_rules(files, champion, self._helpers, self.setup.browser.allow)
            or None
        )

    def remark(self, files: Files, outcomes: Sequence[Outcome]) -> str | None:
        """Holds the vision prompt to frames whose states the harness knows to differ."""
        seen = [(o, o.evidence.landmarks) for o in outcomes if o.evidence and o.evidence.landmarks]
        if not (seen and (prompt := read_prompt({**self._fixed_prompt, **files})).states):
            return None
        outcome, frames = max(seen, key=lambda pair: pair[0].path > 0)
        earlier = {"before any input": frames.untouched}
        if outcome.path and outcome.status == "fail":  # the control took its pass: is this why?
            earlier[f"before input {outcome.path}"] = frames.waiting
        # No verdict rests on it.
        with suppress(EnvironmentFailure, LimitReached), collecting_doubts() as doubts:
            answer = self._vision.state(frames.judged, prompt)
            for when, frame in earlier.items():
                if self._vision.state(frame, prompt) == answer and not doubts:
                    return (
                        f"The vision prompt cannot tell the screen {when} from the screen after "
                        f"the judge was met: both are `{answer}`."
                    )
        return None

    def caveat(
        self,
        files: Files,
        controls: Sequence[Outcome],
        mutants: Sequence[MutantResult],
        tell: Callable[[str], None],
    ) -> str | None:
        return self.scouting.caveat(files, controls, mutants, lambda news: tell(self.scrub(news)))

    def mutant_run(self, seeds: Sequence[int], run: RunWithFaults) -> MutantRun | None:
        return start_mutant_run(self.setup.browser, seeds, run, self.read)

    def possible_events(self, files: Files) -> list[str]:
        prompt = read_prompt({**self._fixed_prompt, **files})
        return possible_events(prompt.names, self.setup.browser.meters)

    def read(self, frame: bytes) -> Sequence[Line]:
        return self._ocr.read(frame)

    def illegible(self, files: Files, on_frames: bool = False) -> Illegible | None:
        """What OCR cannot read of the words that a version or the judge looks for."""
        prompt = read_prompt({**self._fixed_prompt, **files})
        flaw = in_another_script(self._ocr, prompt, self.setup.browser)
        return flaw or (unread_on_its_frames(self._ocr, prompt) if on_frames else None)

    def read_number(self, frame: bytes, region: Edges) -> Decimal:
        """Raises ValueError, unless the region holds one sure number."""
        return self._meters.number(pixels.picture(frame), region, self.setup.browser.decimal_mark)

    def describe(self) -> str:
        return manual(self.setup.browser, self._vision.name)

    def explore(
        self, job: Callable[[WorkerContext], T], seconds: float, tell: Callable[[str], None]
    ) -> T:
        """Lends a worker, with the judge's own eyes and no vision prompt."""
        answers: Answers = {
            "sees": self._vision.sees,
            "read": self._ocr.read,
            "tell": tell,
            "meter_text": self._meter_text,
        }
        try:
            return self._run(job, seconds, answers)
        except EnvironmentFailure as failure:
            failure.args = (self.scrub(str(failure)),)
            raise failure from None

    def caption(self, frame: bytes) -> str:
        """The words on a frame and where they stand, for a coder that cannot see it."""
        places = (
            f'"{line.text}" ({(line.box[0] + line.box[2]) / 2:.2f}, '
            f"{(line.box[1] + line.box[3]) / 2:.2f})"
            for line in self._ocr.read(frame)
            if len(line.text) > 1 or line.text.isdigit()  # a lone letter is usually artwork
        )
        return self.scrub(clip(", ".join(places), 900))

    def _with_suspicions(
        self, outcome: Outcome, reactions: Sequence[Reaction], request: Request
    ) -> Outcome:
        if request.fault:
            return replace(outcome, suspicions=())
        found = (*self._suspicions.of(digest(request.files), reactions), *outcome.suspicions)
        words = dict.fromkeys(one_line(self.scrub(text)) for text in found)
        return replace(outcome, suspicions=tuple(words)[:_MOST_SUSPICIONS])

    def _scrubbed(self, outcome: Outcome) -> Outcome:
        evidence = outcome.evidence
        if evidence:
            notes = [("Error in full", outcome.error)] if "\n" in outcome.error else []
            scrubbed = ((self.scrub(k), self.scrub(v)) for k, v in (*notes, *evidence.notes))
            evidence = replace(evidence, notes=tuple(scrubbed))
        error = clip(self.scrub(outcome.error).partition("\n")[0], 300)
        line = clip(self.scrub(outcome.line), 200)
        breaches = tuple(one_line(self.scrub(words), 600) for words in outcome.breaches)
        return replace(outcome, error=error, line=line, evidence=evidence, breaches=breaches)


def pins_seeds(settings: Settings) -> bool:
    """A study that has none of the settings for catching bugs keeps its export as it was."""
    browser = settings.browser
    if browser is None or "{seed}" not in browser.url:
        return False
    return bool(settings.catch_goal or browser.meters or browser.rounds > 1)


def _failure(request: Request, error: str) -> Outcome:
    outcome = Outcome(request.seed, "fail", 0, rung_names(())[0], error)
    outcome = replace(outcome, mutant=request.mutant.id if request.mutant else "")
    dead_from = request.dead_from
    return replace(outcome, dead_from=dead_from, ending="stopped") if dead_from else outcome


def _voiding(question: Callable[..., object]) -> Callable[..., object]:
    def ask(*arguments: object) -> object:
        try:
            return question(*arguments)
        except QuotaSpent:
            raise  # the scheduler needs to know when it comes back
        except Outage as failure:
            raise _VisionDown(f"vision failed: {failure}") from None

    return ask


@contextmanager
def open_browser_task(
    study: Study,
    folder: Path,
    fixed: Sequence[str],
    vision: VisionBackend,
    ocr: Ocr,
    shell: Shell,
    traces: Path | None = None,
) -> Iterator[BrowserTask]:
    browser = study.settings.browser
    assert browser is not None
    if vision.name == "local" and browser.needs_a_vision_model:
        raise study.error("sees", "`sees` needs a vision model. Set `vision`, or use `reads`")
    secrets, private = study.secrets(), tuple(study.secret_variables().values())
    varies = bool(study.settings.catch_goal)
    with (
        confining(study, folder, fixed, traces) as (confinement, copy),
        open_server(study, shell) as server,
        closing(Pool(confinement)) as pool,
    ):
        setup = Setup(browser, server.site, secrets, private, study.session(), traces, varies)
        yield BrowserTask(study, copy, fixed, setup, vision, ocr, pool, server)
