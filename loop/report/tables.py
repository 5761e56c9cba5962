"""The report's tables, from a run's records."""

from collections import Counter
from dataclasses import dataclass

from loop.kit.vision.prompt import NO_STATE, parse_prompt
from loop.notebook.reading import StoredRun
from loop.records import Entry, Outcome, Record
from loop.referee.causes import by_cause
from loop.referee.history import History
from loop.study.program import PROMPT
from loop.system.text import clip, decode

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
