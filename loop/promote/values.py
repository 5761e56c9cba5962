"""What was asked of `promote`, and what came of it."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loop.notebook.reading import StoredRun
from loop.records import Certificate
from loop.referee.events import events_in_words
from loop.referee.wording import control_in_words
from loop.run.summary import RunSummary
from loop.system.text import one_line


@dataclass(frozen=True)
class PromoteOptions:
    to: Path | None = None
    branch: str | None = None
    force: bool = False
    nightly: bool = False
    certify: bool = True
    workers: int | None = None
    seed: int | None = None


@dataclass(frozen=True)
class Champion:
    run: StoredRun
    certificate: Certificate | None  # None when it is forced


@dataclass(frozen=True)
class Promotion:
    promoted: bool
    certified: bool
    notes: Sequence[str]  # for the person
    files: Sequence[Path] = ()
    commit: str | None = None
    left_out: Sequence[str] = ()  # of a suite: the studies whose exports fell short


def evidence_lines(run: StoredRun, certificate: Certificate | None) -> list[str]:
    """What the night showed of its champion."""
    history, summary = run.history, RunSummary(run.history, run.settings)
    control = control_in_words(history.control(history.champion))
    return [
        f"Night: {summary.change}",
        *([f"Not measured: the later change to {history.altered}."] if history.altered else []),
        f"Certificate: {certificate.reason if certificate else 'none. This was forced.'}",
        *([f"Control: {control}"] if control else []),
        *(
            [f"Seen: {events_in_words(certificate.seen)}"]
            if certificate and certificate.seen
            else []
        ),
        *summary.catch_lines(),
        *summary.bug_lines(),
    ]


def commit_message(runs: Sequence[StoredRun], subject: str, body: Sequence[str]) -> str:
    wrapped = (textwrap.fill(one_line(text, 3000), 76, subsequent_indent="  ") for text in body)
    return "\n".join([subject, "", *wrapped, "", *map(_trailer, runs), ""])


def _trailer(run: StoredRun) -> str:
    number = run.history.champion.number
    return f"Nightloop-Promoted: {run.study.name}, experiment {number}, {run.commit(number)[:12]}"
