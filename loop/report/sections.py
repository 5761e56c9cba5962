"""The report's tables and listings, from a run's records."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from loop.errors import BadInput, EnvironmentFailure
from loop.kit.text_file import decode
from loop.kit.vision.prompt import NO_STATE, parse_prompt
from loop.notebook.reading import StoredRun
from loop.records import Entry, MutantResult, Outcome, Record
from loop.referee.history import History
from loop.referee.score import Score, by_cause
from loop.referee.wording import BARE_ASSERTION, failure_in_words, plain
from loop.study.program import PROMPT
from loop.system.text import clip, counted

_MOST_CAUSES, _MOST_FILES, _MOST_LINES, _LONGEST_LINE = 12, 12, 400, 500
_LONGEST_CATCH = 160
_SHORT_NIGHT = 10  # experiments
_SPENT_ON = {
    "baseline": "unedited version",
    "keep": "kept edit",
    "certificate": "certificate",
}
_KINDS = {"+++": "file", "---": "file", "@@": "hunk", "+": "added", "-": "removed"}


@dataclass(frozen=True)
class Cause:
    example: Outcome
    count: int
    versions: list[int]  # the experiments whose versions met it
    is_the_champions: bool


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


def steps(history: History, credited: Container[int]) -> list[Record]:
    """The edits that tell the story: all of a short night's, else those that led somewhere."""
    edits = [record for record in history.records if record.verdict != "baseline"]
    if len(edits) <= _SHORT_NIGHT:
        return edits
    return [record for record in edits if record.verdict == "keep" or record.number in credited]


def final_files(run: StoredRun, patches: Mapping[int, str]) -> dict[str, list[tuple[str, str]]]:
    """All of a test. A metric's files may be a whole project, so only those that changed."""
    changes = "".join(patches[r.number] for r in run.history.records if r.verdict == "keep")
    with suppress(BadInput, EnvironmentFailure):  # git no longer has them
        shown = [
            (path, data.decode(errors="replace"))
            for path, data in sorted(run.champion.items())
            if b"\0" not in data and (run.settings.browser or f"+++ b/{path}" in changes)
        ]
        return {
            path: _shortened([("", line) for line in text.splitlines()])
            for path, text in shown[:_MOST_FILES]
        }
    return {}


def unseen_states(run: StoredRun) -> list[str]:
    """Those of the champion's prompt, if the records hold vision's answers."""
    if not any(outcome.states for outcome in run.history.played):
        return []
    prompt = run.repository.read_at(run.tip, [PROMPT]).get(PROMPT, b"")
    seen = {NO_STATE, *(state for outcome in run.history.champion_runs for state in outcome.states)}
    return [name for name in parse_prompt(decode(prompt)).names if name not in seen]


def how_caught(history: History, result: MutantResult) -> str:
    """Where the error names no check, the attempt that it came from has the test's line."""
    if BARE_ASSERTION.fullmatch(result.caught_by):
        for entry in reversed([history.champion, *history.champion_certificates]):
            for o in entry.mutated:
                if o.mutant == result.mutant.id and o.error == result.caught_by:
                    return failure_in_words(o)
    return clip(plain(result.caught_by), _LONGEST_CATCH)


def attempts(history: History) -> dict[str, int]:
    """All of the night's, by what they were for."""
    entries, scored = history.entries, Score(history.champion_outcomes).attempts
    broken = sum(len(entry.controls) + len(entry.mutated) for entry in entries)
    finished = history.attempts - sum(entry.dropped for entry in entries)
    counts = {
        "Scoring the best version": scored,
        "Trying and comparing versions": finished - scored - broken,
        "Seeing whether the test fails on a game that is broken on purpose": broken,
        "Run by the coder for itself, or unfinished": (history.stop or history).attempts - finished,
    }
    return {purpose: count for purpose, count in counts.items() if count}


def spend(history: History) -> list[tuple[str, float, float]]:
    """Seconds and dollars by kind of entry, and then in all."""
    kinds: dict[str, list[Entry]] = {}
    for entry in history.entries:
        kind = entry.verdict if isinstance(entry, Record) else "certificate"
        kinds.setdefault(_SPENT_ON.get(kind, "other edit"), []).append(entry)
    rows = [
        (counted(len(entries), kind), sum(e.seconds for e in entries), sum(e.usd for e in entries))
        for kind, entries in kinds.items()
    ]
    whole = history.stop or history
    seconds, usd = max(0, whole.seconds - history.seconds), max(0, whole.usd - history.usd)
    if seconds >= 1 or usd >= 0.01:
        rows.append(("work that was unfinished at the stop", seconds, usd))
    return [*rows, ("In all", whole.seconds, whole.usd)]


def diff(patch: str) -> list[tuple[str, str]]:
    """Each line with its kind."""
    lines = patch.removesuffix("\n").split("\n") if patch else []
    kinds = (next((k for lead, k in _KINDS.items() if line.startswith(lead)), "") for line in lines)
    return _shortened(list(zip(kinds, lines, strict=True)))


def _shortened(lines: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    shown = [(kind, clip(line, _LONGEST_LINE)) for kind, line in lines[:_MOST_LINES]]
    more = len(lines) - len(shown)
    return shown + ([("hunk", f"{more} more lines are on the run's branch")] if more else [])
