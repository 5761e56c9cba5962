"""The morning read: log and show."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from typer import Argument

from loop.cli import options as o
from loop.errors import BadInput
from loop.history import History
from loop.notebook.reading import Run, read_run
from loop.records import Certificate, Outcome, Record
from loop.referee.causes import by_cause, suspected_bugs
from loop.referee.score import Score
from loop.study import load_study
from loop.text import one_line, printable

COLOURS = {"keep": "green", "revert": "yellow", "invalid": "red", "void": "magenta"}


def row(run: Run, record: Record) -> dict[str, object]:
    score = Score(run.history.honest(record, record.outcomes))
    certificates = run.history.certificates_of(record)
    return {
        "number": record.number,
        "verdict": record.verdict,
        "summary": record.summary,
        "reason": record.reason,
        "passes": score.passes,
        "attempts": score.attempts,
        "value": score.value,
        "commit": run.commit(record.number),
        "suspicions": suspected_bugs(
            [o for entry in (record, *certificates) for o in entry.played]
        ),
        "certificate": _certificate(certificates[-1]) if certificates else None,
    }


def _certificate(certificate: Certificate) -> dict[str, object]:
    return {name: getattr(certificate, name) for name in ("granted", "goal", "interval", "reason")}


def _score(history: History, record: Record) -> str:
    """Seeds that were replayed for failing would make a good version look bad."""
    fair = history.honest(record, record.fair_outcomes)
    flaw = {"cannot fail": "cannot fail", "unproven": "not shown to fail"}
    if words := flaw.get(history.control(record).flaw):
        return f"0/{len(fair or record.outcomes)} ({words})"
    if fair:
        return str(Score(fair))
    return f"{Score(record.outcomes)} replayed" if record.outcomes else "-"


def failure_lines(outcomes: Sequence[Outcome]) -> list[str]:
    lines = []
    for first, *rest in by_cause(outcomes):
        what = "void" if first.status == "void" else f'failed after reaching "{first.stage}"'
        lines.append(f"{1 + len(rest)} {what}: {one_line(first.error, 300)}")
        lines += [f"  {one_line(first.line)}"] if first.line else []
    return lines


def bug_lines(outcomes: Sequence[Outcome]) -> list[str]:
    return [f"Suspected game bug: {one_line(bug, 300)}" for bug in suspected_bugs(outcomes)]


def _certificate_line(certificate: Certificate) -> str:
    return f"Certificate {'granted' if certificate.granted else 'refused'}: {certificate.reason}"


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:  # one row a line, for grep
        console.width = 400
    return console


def log(study: o.StudyPath = o.HERE, name: o.Name = None, json: o.Json = False) -> None:
    """List a run's experiments."""
    run = read_run(load_study(study).overridden(name))
    history = run.history
    if json:
        o.print_json([row(run, record) for record in history.records])
        return
    table = Table("#", "verdict", "score", "summary", box=None, pad_edge=False)
    for record in history.records:
        verdict = Text("revert (tie)" if record.tied else record.verdict)
        verdict.stylize(COLOURS.get(record.verdict, "blue"))
        score = _score(history, record)
        table.add_row(str(record.number), verdict, Text(one_line(score)), one_line(record.summary))
    console = _console()
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
    print(f"\nChampion: experiment {history.champion.number}, {Score(history.champion_outcomes)}.")
    notes = [history.control(history.champion).words, history.champion.remark]
    notes += map(_certificate_line, history.champion_certificates[-1:])
    notes += bug_lines(history.played)
    for note in filter(None, notes):
        print(one_line(note, 600))


def show(
    number: Annotated[str, Argument(metavar="N", help="The experiment's number.")],
    study: o.StudyPath = o.HERE,
    name: o.Name = None,
    json: o.Json = False,
) -> None:
    """Show one experiment: its reasons, its attempts and its diff."""
    if not number.isdecimal() and str(study).isdecimal():  # `show STUDY N`
        number, study = str(study), Path(number)
    run = read_run(load_study(study).overridden(name))
    records = run.history.records
    if not number.isdecimal() or int(number) >= len(records):
        raise BadInput(f"there is no experiment {number}: this run has 0 to {len(records) - 1}")
    record = records[int(number)]
    patch = run.patch(record.number)
    if json:
        outcomes = [asdict(outcome) for outcome in record.outcomes]
        for outcome in outcomes:
            del outcome["evidence"]
        more = {"why": record.why, "coder": record.coder, "patch": patch, "outcomes": outcomes}
        more |= {"control": record.control.words, "remark": record.remark}
        o.print_json(row(run, record) | more)
        return
    control = record.control.news(record.reason)
    lines = [
        f"{record.verdict} {record.number:03}: {record.summary}",
        f"commit {run.commit(record.number)[:12]}, coder {record.coder}, {record.finished}, "
        f"{record.seconds:.0f} s, ${record.usd:.2f}",
        "",
        *([f"Why: {record.why}"] if record.why else []),
        f"Result: {record.reason}",
        *([f"Control: {control}"] if control else []),
        *([f"Note: {record.remark}"] if record.remark else []),
        *failure_lines(record.outcomes),
        *bug_lines(record.played),
    ]
    for certificate in run.history.certificates_of(record):
        lines += [_certificate_line(certificate), *failure_lines(certificate.outcomes)]
        lines += bug_lines(certificate.played)
    print(printable("\n".join(lines)), end="\n\n" if patch else "\n")
    if (console := _console()).is_terminal and patch:
        console.print(Syntax(printable(patch), "diff", background_color="default", word_wrap=True))
    else:
        print(printable(patch), end="")
