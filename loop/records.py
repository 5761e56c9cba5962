"""The values that cross layers. `Record`, `Certificate` and what they hold are stored as JSON."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

FORMAT = 1

Files = Mapping[str, bytes]  # by path in the study, with forward slashes
Status = Literal["pass", "fail", "void"]
Verdict = Literal["baseline", "keep", "revert", "invalid", "void"]


def digest(files: Files) -> str:
    hashed = hashlib.sha256()
    for path in sorted(files):
        hashed.update(path.encode() + b"\0" + hashlib.sha256(files[path]).digest())
    return hashed.hexdigest()[:16]


@dataclass(frozen=True)
class Request:
    files: Files  # the editable files, all of them
    seed: int


@dataclass(frozen=True)
class Shot:
    caption: str
    image: bytes  # as a coder is shown it, with presses marked
    frame: bytes | None = None  # the bare canvas, which a vision prompt may link

    @property
    def id(self) -> str:
        return hashlib.sha256(self.frame or self.image).hexdigest()[:8]


@dataclass(frozen=True)
class Evidence:
    """What a coder needs to understand one failure. It stays out of git."""

    notes: tuple[tuple[str, str], ...] = ()  # title, text
    shots: tuple[Shot, ...] = ()


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Proposal:
    summary: str
    why: str = ""
    changes: Mapping[str, bytes | None] = field(default_factory=dict)  # None deletes the file
    problem: str = ""  # why the coder gave no usable edit


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What every commit of measurements holds."""

    format: int = FORMAT
    outcomes: tuple[Outcome, ...] = ()
    finished: str = ""  # UTC, ISO 8601
    seconds: float = 0
    usd: float = 0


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


@dataclass(frozen=True, kw_only=True)
class Certificate(Entry):
    number: int
    champion: int  # the experiment whose files were measured
    goal: float
    granted: bool
    reason: str


@dataclass(frozen=True)
class History:
    records: tuple[Record, ...] = ()
    certificates: tuple[Certificate, ...] = ()

    @property
    def entries(self) -> Sequence[Entry]:
        return (*self.records, *self.certificates)

    @property
    def experiments(self) -> list[Record]:
        return [record for record in self.records if record.verdict != "baseline"]

    @property
    def baseline(self) -> Record:
        """The latest: a changed judge starts a new one."""
        return next(r for r in reversed(self.records) if r.verdict == "baseline")

    @property
    def champion(self) -> Record:
        return next(r for r in reversed(self.records) if r.verdict in ("baseline", "keep"))

    @property
    def champion_certificates(self) -> list[Certificate]:
        number = self.champion.number
        return [c for c in self.certificates if c.champion == number]

    @property
    def champion_outcomes(self) -> list[Outcome]:
        """Every attempt of the champion, so a failed certificate lowers its score."""
        entries: list[Entry] = [self.champion, *self.champion_certificates]
        return [outcome for entry in entries for outcome in entry.outcomes]

    @property
    def plateau(self) -> int:
        return sum(r.verdict != "void" for r in self.records[self.champion.number + 1 :])

    @property
    def attempts(self) -> int:
        return sum(len(entry.outcomes) for entry in self.entries)


@dataclass(frozen=True)
class Summary:
    branch: str
    stop_reason: str
    certified: bool
    experiments: int
    kept: int
    attempts: int
    usd: float
