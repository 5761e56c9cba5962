"""Says how a run of a command ended, and what may be behind a failure."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from loop.records import Evidence, Outcome
from loop.system.files import refuse_a_full_disk
from loop.system.text import one_line
from loop.tasks.command.metrics import other_metrics, read_metric
from loop.tasks.command.runner import CommandRun

_FAILED_TEST = re.compile(r"^FAILED .*", re.MULTILINE)
_ERROR = re.compile(r"^ {,8}[\w.]{,60}(?:Error|Exception): .*", re.MULTILINE)
_MISSING = re.compile("not found|cannot find|no such file|no module named", re.IGNORECASE)


def outcome_of(
    ran: CommandRun, seed: int, metric: str | None, foul: str | None, censor: Callable[[str], str]
) -> Outcome:
    """A `foul` fails it whatever it printed. All that the coder will read goes through `censor`."""
    finished = ran.finished
    others = {} if ran.setup_failed else other_metrics(*finished.unscrubbed, metric)
    outcome = Outcome(seed, "pass", 1, "pass", seconds=ran.seconds, metrics=others)
    if not (error := foul or failure(ran)):
        try:
            value = read_metric(*finished.unscrubbed, metric, censor) if metric else None
            return replace(outcome, value=value)
        except ValueError as problem:
            error = str(problem)
    refuse_a_full_disk()
    streams = ("Standard output", finished.stdout), ("Standard error", finished.stderr)
    notes = tuple((title, censor(text[-4000:])[-2000:]) for title, text in streams if text.strip())
    failed = replace(outcome, status="fail", rung=0, stage="failed")
    return replace(failed, error=censor(error), evidence=Evidence(notes))


def failure(ran: CommandRun) -> str | None:
    finished, step = ran.finished, "setup failed: " if ran.setup_failed else ""
    if finished.overrun:
        return f"{step}it {finished.overrun}"
    if finished.status == 0:
        return None
    said = finished.stderr.strip() or finished.stdout.strip()
    # A test runner ends with its totals, which are the same whatever the cause.
    telling = _FAILED_TEST.findall(finished.stdout)[:1] or _ERROR.findall(said)
    last = telling[-1] if telling else said.rpartition("\n")[2]
    return f"{step}exit status {finished.status}" + (f": {one_line(last)}" if last else "")


def output_of(outcomes: Sequence[Outcome]) -> str:
    notes = (text for o in outcomes if o.evidence for _, text in o.evidence.notes)
    return "\n".join([*notes, *(outcome.error for outcome in outcomes)])


def link_hint(output: str, lacking: str) -> str | None:
    if lacking and _MISSING.search(output):
        return (
            f"Attempts do not get {lacking}, which git ignores. If the command needs "
            f"it, program.md must have `link: {lacking}` under command."
        )
    return None
