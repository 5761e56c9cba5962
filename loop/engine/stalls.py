"""Ends a night that is plainly getting nowhere, before it spends its budget on that."""

from collections.abc import Sequence

from loop.coders.model import REFUSED
from loop.engine.candidate import NO_CHANGE
from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Record
from loop.referee.history import History
from loop.referee.score import by_cause
from loop.system.text import one_line

_REFUSALS, _HOPELESS, _REPETITIVE = 2, 5, 10  # experiments in a row


def stop_if_stalled(history: History, first: int, metric: str | None) -> None:
    """It counts from record number `first`, so a run that is started again gets a fresh chance."""
    tried = [r for r in history.records[first:] if r.verdict not in ("baseline", "void")]
    if [(r.verdict, r.summary) for r in tried[-_REFUSALS:]] == [("invalid", REFUSED)] * _REFUSALS:
        raise EnvironmentFailure(
            f"the coder refused {_REFUSALS} turns in a row. Reword the strategy in program.md, or "
            f"choose another coder. {tried[-1].reason.rstrip('.')}"
        )
    if idle := _idle_coder(tried):
        if all(record.verdict == "invalid" for record in tried):
            raise EnvironmentFailure(idle)
        raise LimitReached("plateau", idle)
    measured = [record for record in tried if record.outcomes][-_HOPELESS:]
    outcomes = [o for record in measured for o in record.outcomes if o.status != "void"]
    has_a_value = any(o.status == "pass" for o in (*history.champion_outcomes, *outcomes))
    # Edits that fail in different ways may be getting somewhere.
    if metric and len(measured) == _HOPELESS and not has_a_value and len(by_cause(outcomes)) == 1:
        raise EnvironmentFailure(
            f"no version has given a value for `{metric}`, and {_HOPELESS} edits in a row failed "
            f"alike: {one_line(outcomes[0].error, 300)}"
        )


def _idle_coder(tried: Sequence[Record]) -> str | None:
    few, many = tried[-_HOPELESS:], tried[-_REPETITIVE:]
    if [record.reason for record in few] == [NO_CHANGE] * _HOPELESS:
        return f'the coder changed nothing {_HOPELESS} times in a row. It said "{few[-1].summary}"'
    if len(many) < _REPETITIVE:
        return None
    if {(record.verdict, record.reason) for record in many} == {("invalid", many[0].reason)}:
        return f"{_REPETITIVE} edits in a row were invalid alike: {many[0].reason.rstrip('.')}"
    if len({(record.verdict, record.version) for record in many}) == 1 and many[0].outcomes:
        return f'the coder made the same edit {_REPETITIVE} times in a row: "{many[-1].summary}"'
    return None
