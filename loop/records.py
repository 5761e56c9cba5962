"""The values that cross layers. `Record`, `Certificate` and `Stop` are stored as JSON."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

FORMAT = 2
LARGEST_FILE = 20_000_000  # bytes, in a proposed edit
RAN_SHORT = "it needed more than its allowance of dollars"  # a void that is no outage
JUDGE_MET = "judge met"  # the rung just under a pass

Files = Mapping[str, bytes]  # by path in the study, with forward slashes
Status = Literal["pass", "fail", "void"]
Verdict = Literal["baseline", "keep", "revert", "invalid", "void"]
# Why a seed was run: "" for a new one, "replay" for one picked by an earlier result, and "afresh"
# for a new one that measures a version after it was kept.
Role = Literal["", "replay", "afresh"]
# How an attempt with dead input ended: the test "failed" by itself, "returned", or was "stopped"
# by a limit; the game "responded" all the same; or it "missed" the input that was to be dead.
DeadEnding = Literal["", "failed", "returned", "stopped", "responded", "missed"]


def digest(files: Files) -> str:
    hashed = hashlib.sha256()
    for path in sorted(files):
        hashed.update(path.encode() + b"\0" + hashlib.sha256(files[path]).digest())
    return hashed.hexdigest()[:16]


@dataclass(frozen=True)
class Mutant:
    """A bug that is planted in a game from outside, to see whether its test would fail."""

    id: str
    kind: Literal["input", "server lies", "screen lies", "request", "network", "picture", "page"]
    description: str
    how: str  # which way of planting it
    addresses: tuple[str, ...] = ()  # globs
    field: str = ""  # a number's name in a request or a reply
    amount: float = 0  # that is added to it, or that a stake is multiplied by
    region: tuple[float, float, float, float] | None = None
    round: int = 1  # in which it begins


@dataclass(frozen=True)
class MutantResult:
    mutant: Mutant
    status: Literal["caught", "survived", "not_reached", "no_effect"]
    seed: int = 0
    caught_by: str = ""  # the failure, in words
    fresh: bool = False  # drawn for a certificate, and never shown to a coder


@dataclass(frozen=True)
class PlantedFault:
    """What a task breaks on purpose, to see whether a version notices. With nothing set, the
    attempt is a healthy one whose rounds are recorded, for mutants to be drawn from."""

    dead_from: int = 0  # the game gets neither this input nor any later one
    mutant: Mutant | None = None
    first_input: int = 0  # with which the mutant begins


@dataclass(frozen=True)
class Request:
    files: Files  # the editable files, all of them
    seed: int
    fault: PlantedFault | None = None
    fast: bool = False  # in the task's `FastMode`: for a game, on the virtual clock
    is_a_peek: bool = False  # it leaves all its evidence, whether or not it passes

    @property
    def dead_from(self) -> int:
        return self.fault.dead_from if self.fault else 0

    @property
    def mutant(self) -> Mutant | None:
        return self.fault.mutant if self.fault else None


@dataclass(frozen=True)
class Shot:
    caption: str
    image: bytes  # as a coder is shown it, with presses marked
    frame: bytes | None = None  # the bare canvas, which a vision prompt may link

    @property
    def id(self) -> str:
        return hashlib.sha256(self.frame or self.image).hexdigest()[:8]


@dataclass(frozen=True)
class Probed:
    """A map of what responds on the canvas, as a coder is shown it."""

    text: str
    shot: Shot | None


@dataclass(frozen=True)
class Landmarks:
    """Frames of an attempt whose states the harness knows, whatever vision says."""

    untouched: bytes  # before any input
    waiting: bytes  # before the last input that came before the judge was met
    judged: bytes  # after it was met


@dataclass(frozen=True)
class Mark:
    """An input, where it was aimed."""

    number: int
    label: str
    points: tuple[tuple[float, float], ...] = ()  # in fractions of the canvas


@dataclass(frozen=True)
class Still:
    """One frame of an attempt's filmstrip."""

    seconds: float
    frame: bytes
    answer: str = ""  # what vision called this very frame, if it was asked
    marks: tuple[Mark, ...] = ()  # the inputs that followed it


@dataclass(frozen=True)
class SeenReply:
    address: str  # as a glob
    sent: str
    text: str
    is_socket: bool = False


@dataclass(frozen=True)
class SeenRound:
    """One round of an attempt, from the input that started it until it had settled."""

    first_input: int
    before: bytes
    during: tuple[bytes, ...]  # until the judge was met
    after: bytes
    replies: tuple[SeenReply, ...] = ()


@dataclass(frozen=True)
class Survey:
    """What the harness itself saw of the game in one attempt."""

    rounds: tuple[SeenRound, ...] = ()
    opening: tuple[SeenReply, ...] = ()  # before the first round
    images: tuple[str, ...] = ()  # that the game loaded, as globs
    has_webgl: bool = False
    inputs: int = 0


@dataclass(frozen=True)
class Evidence:
    """What a coder or a person needs to understand one attempt. It stays out of git."""

    notes: tuple[tuple[str, str], ...] = ()  # title, text
    shots: tuple[Shot, ...] = ()
    landmarks: Landmarks | None = None
    stills: tuple[Still, ...] = ()
    survey: Survey | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    seed: int
    status: Status
    rung: int = 0
    stage: str = ""  # the rung's name
    error: str = ""
    line: str = ""  # where the test failed: "path:number: source"
    value: float | None = None
    seconds: float = 0
    evidence: Evidence | None = None
    role: Role = ""
    path: int = 0  # inputs sent before the judge was met; 0 where no control applies
    dead_from: int = 0
    ending: DeadEnding = ""
    suspicions: tuple[str, ...] = ()  # signs of a bug in the game, whether or not the test passed
    states: tuple[str, ...] = ()  # the answers that vision gave, each once
    metrics: Mapping[str, float] = field(default_factory=dict, hash=False)  # beside `value`
    worker: str = ""  # in a cluster
    mutant: str = ""  # the id of the one that was planted
    effect: Literal["", "showed", "no_effect", "not_reached"] = ""  # of that mutant
    virtual: bool = False  # on the virtual clock
    unstepped: tuple[str, ...] = ()  # what the page used that the virtual clock does not drive
    breaches: tuple[str, ...] = ()  # of the study's invariants: game bugs, whatever `status` is
    # The study's meters before the first round, and then after each.
    readings: tuple[Mapping[str, str], ...] = field(default=(), hash=False)
    answered: Mapping[str, int] = field(default_factory=dict, hash=False)  # questions, by whom

    @property
    def fast(self) -> bool:
        return self.virtual

    @property
    def is_excused(self) -> bool:
        """The test failed, rightly, on a bug of the game. That is not held against it."""
        return self.status == "pass" and bool(self.error and self.breaches)

    def labelled(self, role: Role, fast: bool) -> "Outcome":
        return replace(self, role=role, virtual=fast)


@dataclass(frozen=True)
class Control:
    """What the dead-input control has shown of a version."""

    survived: tuple[int, ...] = ()  # paths on which the test failed when it should
    unreached: tuple[int, ...] = ()  # paths that no replay took again
    flaw: Literal["", "cannot fail", "bypass", "unproven"] = ""
    words: str = ""

    @property
    def flaw_words(self) -> str:
        return self.words if self.flaw else ""

    def news(self, reason: str) -> str:
        """Its words, unless the entry's reason has said them: a flaw is part of the result."""
        return "" if self.words in reason else self.words

    def honest(self, outcomes: Iterable[Outcome]) -> list[Outcome]:
        """A version with a flaw has no passes. One that went round the game got nowhere."""
        return [self._demoted(o) if self.flaw and o.status == "pass" else o for o in outcomes]

    def _demoted(self, outcome: Outcome) -> Outcome:
        rung, stage = (0, "no play") if self.flaw == "bypass" else (outcome.rung - 1, JUDGE_MET)
        error = {
            "bypass": "the judge is met even when the game gets no input",
            "unproven": "the test was not shown to fail when the game ignores its input",
        }.get(self.flaw, "the test cannot fail: it does not notice when the game ignores its input")
        return replace(outcome, status="fail", rung=rung, stage=stage, error=error)


@dataclass(frozen=True)
class Proposal:
    summary: str
    why: str = ""
    changes: Mapping[str, bytes | None] = field(default_factory=dict)  # None deletes the file
    problem: str = ""  # why the coder gave no usable edit


@dataclass(frozen=True)
class Wait:
    """Time lost to an outage."""

    why: str
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What every commit of measurements holds."""

    format: int = FORMAT
    outcomes: tuple[Outcome, ...] = ()
    rivals: tuple[Outcome, ...] = ()  # of the champion of the day, run beside this version
    controls: tuple[Outcome, ...] = ()  # of this version, with dead input
    # On the other clock, to see that both agree. They take no part in a score.
    checks: tuple[Outcome, ...] = ()
    rival_checks: tuple[Outcome, ...] = ()
    mutated: tuple[Outcome, ...] = ()  # with a mutant planted, or healthy beside those
    control: Control = Control()
    mutants: tuple[MutantResult, ...] = ()  # all of them, or none
    finished: str = ""  # UTC, ISO 8601
    seconds: float = 0
    usd: float = 0
    dropped: int = 0  # attempts since the last entry with no outcome: peeks, or lost to a stop
    waits: tuple[Wait, ...] = ()  # since the last entry
    seal: str = ""  # of a champion or a certificate: a digest of the task and all the study's files

    @property
    def played(self) -> tuple[Outcome, ...]:
        """The attempts in which the game had its input."""
        return (*self.outcomes, *self.rivals)

    @property
    def all_outcomes(self) -> tuple[Outcome, ...]:
        return (*self.played, *self.controls, *self.checks, *self.rival_checks, *self.mutated)

    @property
    def attempts(self) -> int:
        return len(self.all_outcomes) + self.dropped


@dataclass(frozen=True, kw_only=True)
class Record(Entry):
    number: int
    verdict: Verdict
    summary: str
    why: str = ""
    reason: str = ""
    tied: bool = False  # reverted, yet no worse: worth stacking
    coder: str = ""
    vision: str = ""
    task: str = ""  # a digest of how attempts were judged
    version: str = ""  # a digest of the editable files that were measured
    remark: str = ""  # a fault that took no part in the verdict
    clocks_differ: str = ""  # of a baseline: why the run keeps to the real clock from here on
    starts_over: bool = False  # of a baseline: the study's files had changed since the last score

    def as_baseline(self, reason: str, mismatch: str) -> "Record":
        return replace(self, verdict="baseline", reason=reason, clocks_differ=mismatch)

    @property
    def fair_outcomes(self) -> list[Outcome]:
        """The attempts that chose a version flatter it, so they count only for want of others."""
        afresh = [outcome for outcome in self.outcomes if outcome.role == "afresh"]
        return afresh or [outcome for outcome in self.outcomes if not outcome.role]


@dataclass(frozen=True)
class Gain:
    """Of a champion over the baseline. Above 0 is better."""

    median: float
    interval: tuple[float, float]
    relative: bool  # as a share of the baseline's value, or else in the metric's unit
    pairs: tuple[tuple[float, float], ...]  # the champion's value, and the baseline's


@dataclass(frozen=True, kw_only=True)
class Certificate(Entry):
    number: int
    champion: int  # the experiment whose files were measured
    goal: float
    granted: bool
    reason: str
    after: int = 0  # the experiment that it followed
    interval: tuple[float, float] | None = None  # from all this champion's certificates so far
    gain: Gain | None = None
    paired: int = 0  # attempts that were spent on `gain`
    seen: Mapping[str, int] = field(default_factory=dict)  # attempts, by what could happen in one
    pinned: Mapping[str, int] = field(default_factory=dict)  # seeds that repeat those events

    @property
    def attempts(self) -> int:
        return super().attempts + self.paired


@dataclass(frozen=True, kw_only=True)
class Stop:
    """Why a run ended short of a certified goal. Its counts are the whole run's."""

    format: int = FORMAT
    number: int
    after: int  # so many records and certificates came before it
    reason: str  # a `stop_reason`
    words: str
    finished: str
    attempts: int
    seconds: float
    usd: float
    waits: tuple[Wait, ...] = ()  # since the last entry. The next one will hold them too


@dataclass(frozen=True)
class Summary:
    branch: str
    stop_reason: str
    certified: bool
    experiments: int
    kept: int
    attempts: int
    usd: float
