"""The end of a night: its stop goes on record, and `notify` is told."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, replace

from loop.errors import EnvironmentFailure
from loop.models import key_variables
from loop.notebook.notebook import Notebook
from loop.records import Stop, Summary
from loop.run.opening import Opening
from loop.run.summary import RunSummary
from loop.study.program import Study
from loop.study.secrets import without
from loop.study.settings import Limits
from loop.system.processes import Shell
from loop.system.signals import uninterrupted
from loop.system.text import now, one_line

_NOTIFY_SECONDS = 120


def record_stop(study: Study, notebook: Notebook, reason: str, words: str, usd: float) -> list[str]:
    """Returns the log's opening, whether or not there was room on the disk to record it."""
    history, words = notebook.history, one_line(study.privacy.scrub(words), 500)
    if not history.records:
        return [f"Stopped before anything was measured: {words}."]
    if (summary := RunSummary(history, study.settings)).is_certified:
        # Its certificate is its stop. Any other ending is of a new task that was never measured.
        opening = Opening(study, summary, notebook.state)
        return opening.lines() if reason == "goal" else [f"Stopped: {words}."]
    since = notebook.journal.since(history)
    stop = Stop(
        number=len(history.stops) + 1,
        after=len(history.entries),
        reason=reason,
        words=words,
        finished=now(),
        attempts=history.attempts + since.attempts,
        seconds=round(history.seconds + since.seconds, 3),
        usd=round(usd, 6),
        waits=since.waits,
    )
    summary = RunSummary(replace(history, stops=(stop,)), study.settings)
    # A start that came to nothing changes nothing in the summary of the night before it.
    is_a_first_limit = not history.stop and reason in Limits.model_fields
    has_waited = since.waits != (history.stop.waits if history.stop else ())
    if notebook.has_grown or is_a_first_limit or has_waited:
        with uninterrupted(), suppress(OSError, EnvironmentFailure):
            notebook.add_stop(stop, [*summary.answer(), *summary.bug_lines()])
    return Opening(study, summary, notebook.state).lines()


def notify(study: Study, summary: Summary, answer: Sequence[str]) -> str:
    """What went wrong, or "". The night's own result stands either way."""
    settings = study.settings
    if not settings.notify:
        return ""
    unneeded = {*key_variables(settings.coder, settings.vision), *study.secret_variables()}
    text = "\n".join([*answer, "", f"The notebook is the branch {summary.branch}.", ""])
    given = {"NIGHTLOOP_SUMMARY": json.dumps(asdict(summary))}
    try:
        with closing(Shell(without(unneeded, study.env) | given, study.privacy.scrub)) as shell:
            finished = shell.run(settings.notify, study.folder, _NOTIFY_SECONDS, text)
    except OSError as error:
        return f"notify could not be run: {error}"
    if finished.status == 0:
        return ""
    ending = finished.overrun or f"exited with status {finished.status}"
    return one_line(f"notify {ending}. {(finished.stderr or finished.stdout)[-300:]}", 400)
