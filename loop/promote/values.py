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
    to: Path | None
    branch: str | None
    force: bool
    nightly: bool
    certify: bool
    workers: int | None
    seed: int | None


@dataclass(frozen=True)
class Promotion:
    promoted: bool
    certified: bool
    notes: Sequence[str]  # for the person
    files: Sequence[Path] = ()
    commit: str | None = None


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


def commit_message(run: StoredRun, subject: str, body: Sequence[str]) -> str:
    number = run.history.champion.number
    wrapped = (textwrap.fill(one_line(text, 3000), 76, subsequent_indent="  ") for text in body)
    source = f"{run.study.name}, experiment {number}, {run.commit(number)[:12]}"
    return "\n".join([subject, "", *wrapped, "", f"Nightloop-Promoted: {source}", ""])
