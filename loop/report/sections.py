"""The report's tables and filmstrips, from a run's records and its state folder."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from loop.kit import pixels
from loop.kit.text_file import decode
from loop.kit.vision.prompt import NO_STATE, parse_prompt
from loop.notebook.pictures import Pictures
from loop.notebook.reading import StoredRun
from loop.records import Entry, Evidence, Mark, Outcome, Record
from loop.referee.game_bugs import GameBug
from loop.referee.history import History
from loop.referee.score import by_cause
from loop.study.program import PROMPT
from loop.system.text import clip

_MOST_CAUSES, _MOST_LINES, _LONGEST_LINE = 12, 400, 500
_KINDS = {"+++": "file", "---": "file", "@@": "hunk", "+": "added", "-": "removed"}


@dataclass(frozen=True)
class Cause:
    example: Outcome
    count: int
    versions: list[int]  # the experiments whose versions met it
    is_the_champions: bool


@dataclass(frozen=True)
class States:
    counts: dict[str, int]  # for each state of the champion's prompt, the attempts that saw it
    attempts: int


def causes(history: History) -> list[Cause]:
    """The champion's first, since those are still there."""
    version_of: dict[int, int] = {}
    champion = 0
    for record in history.records:
        version_of |= {id(o): champion for o in record.rivals}
        version_of |= {id(o): record.number for o in record.outcomes}
        champion = record.number if record.verdict in ("baseline", "keep") else champion
    for certificate in history.certificates:
        version_of |= {id(o): certificate.champion for o in certificate.outcomes}
    found = []
    for group in by_cause(o for o in history.played if o.status == "fail"):
        versions = sorted({version_of[id(outcome)] for outcome in group})
        found.append(Cause(group[-1], len(group), versions, champion in versions))
    return sorted(found, key=lambda cause: not cause.is_the_champions)[:_MOST_CAUSES]


def states(run: StoredRun) -> States | None:
    """None when the records hold none of vision's answers."""
    runs = [outcome for outcome in run.history.champion_runs if outcome.status != "void"]
    if not any(outcome.states for outcome in run.history.played):
        return None
    prompt = run.repository.read_at(run.tip, [PROMPT]).get(PROMPT, b"")
    seen = Counter(state for outcome in runs for state in outcome.states)
    names = parse_prompt(decode(prompt)).names
    return States({name: seen[name] for name in names if name != NO_STATE}, len(runs))


def spend(history: History) -> list[tuple[str, int, int, float, float]]:
    """By kind of entry: how many, and their attempts, seconds and dollars."""
    kinds: dict[str, list[Entry]] = {}
    for entry in history.entries:
        kind = entry.verdict if isinstance(entry, Record) else "certificate"
        kinds.setdefault(kind, []).append(entry)
    return [
        (
            kind,
            len(entries),
            sum(entry.attempts for entry in entries),
            sum(entry.seconds for entry in entries),
            sum(entry.usd for entry in entries),
        )
        for kind, entries in kinds.items()
    ]


def diff(patch: str) -> list[tuple[str, str]]:
    """Each line with its kind."""
    lines = patch.removesuffix("\n").split("\n") if patch else []
    shown = [
        (
            next((k for lead, k in _KINDS.items() if line.startswith(lead)), ""),
            clip(line, _LONGEST_LINE),
        )
        for line in lines[:_MOST_LINES]
    ]
    more = len(lines) - len(shown)
    return shown + ([("hunk", f"{more} more lines: see `nightloop show`")] if more else [])


_LARGEST = (560, 560)


@dataclass(frozen=True)
class Cell:
    source: str
    caption: str
    answer: str = ""
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class ShownFilmstrip:
    number: int  # of the experiment whose version it shows
    outcome: Outcome
    cells: list[Cell]


def films(history: History, pictures: Pictures) -> list[ShownFilmstrip]:
    """The latest of each that a champion had. A clone has none."""
    found: dict[str, ShownFilmstrip] = {}
    for record in reversed([r for r in history.records if r.verdict in ("baseline", "keep")]):
        keys = [f"certificate-{c.number:04}" for c in reversed(history.certificates_of(record))]
        for key in (*keys, f"{record.number:04}"):
            for outcome in pictures.load_films(key):
                if outcome.status not in found:
                    cells = _cells(outcome.evidence or Evidence())
                    found[outcome.status] = ShownFilmstrip(record.number, outcome, cells)
    return [found[status] for status in ("fail", "pass") if status in found]


def bug_films(bugs: Sequence[GameBug], pictures: Pictures) -> list[tuple[GameBug, list[Cell]]]:
    frames = (
        (bug, zip(pictures.bug_frames(bug), ("earlier", "later"), strict=False)) for bug in bugs
    )
    return [
        (bug, [Cell(_source(f.read_bytes()), when) for f, when in files]) for bug, files in frames
    ]


def survivor_cells(history: History, pictures: Pictures) -> dict[str, list[Cell]]:
    """By the id of a mutant that the champion passed on."""
    shown = pictures.load_survivors(f"{history.champion.number:04}")
    return {name: _cells(Evidence(shots=shots)) for name, shots in shown.items()}


def _cells(seen: Evidence) -> list[Cell]:
    cells = [Cell(_source(s.frame), f"{s.seconds:.1f} s", s.answer, s.marks) for s in seen.stills]
    return cells + [Cell(_source(shot.image), shot.caption) for shot in seen.shots]


def _source(frame: bytes) -> str:
    image, smaller = pixels.picture(frame), io.BytesIO()
    image.thumbnail(_LARGEST)
    image.save(smaller, "JPEG", quality=72)
    return f"data:image/jpeg;base64,{base64.b64encode(smaller.getvalue()).decode()}"
