"""`nightloop log` and `nightloop show`."""

import csv
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TextIO

from rich.console import Console, RenderableType
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from loop.cli import options as o
from loop.errors import BadInput
from loop.notebook.reading import StoredRun, read_run
from loop.records import Certificate, MutantResult, Outcome, Record
from loop.referee.catches import Catches
from loop.referee.game_bugs import breaches, suspected_bugs, suspicions
from loop.referee.score import Score, by_cause
from loop.referee.wording import certificate_line, control_in_words, plain, reason_in_words
from loop.run.opening import Opening
from loop.run.overview import COLUMNS, OverviewRow, headline, read_overview
from loop.run.summary import RunSummary
from loop.run.ties import ties_taken_in
from loop.study.program import load_study
from loop.system.text import one_line, printable, span

COLOURS = {"keep": "green", "revert": "yellow", "invalid": "red", "void": "magenta"}
_MOST_OTHERS = 3  # metrics in the table
_COLUMNS = "number", "verdict", "passes", "attempts", "value", "summary", "reason", "commit"


def row(run: StoredRun, record: Record) -> dict[str, object]:
    score = Score(run.history.honest(record, record.outcomes))
    certificates, catches = (
        run.history.certificates_of(record),
        Catches(run.history.mutants(record)),
    )
    played = [outcome for entry in (record, *certificates) for outcome in entry.played]
    return {
        "number": record.number,
        "verdict": record.verdict,
        "summary": record.summary,
        "reason": record.reason,
        "passes": score.passes,
        "attempts": score.attempts,
        "value": score.value,
        **({"metrics": score.metrics} if score.metrics else {}),
        **({"remark": record.remark} if record.remark else {}),
        "commit": run.commit(record.number),
        "suspicions": suspected_bugs(played),
        **({"game_bugs": [bug.words for bug in broken]} if (broken := breaches(played)) else {}),
        **(
            {"catch_rate": catches.rate, "mutants": [*map(mutant_row, catches.results)]}
            if catches.results
            else {}
        ),
        "certificate": _certificate(certificates[-1]) if certificates else None,
    }


def _certificate(certificate: Certificate) -> dict[str, object]:
    values = {n: getattr(certificate, n) for n in ("granted", "goal", "interval", "reason")}
    values |= {
        name: getattr(certificate, name)
        for name in ("seen", "pinned")
        if getattr(certificate, name)
    }
    if (fresh := Catches(certificate.mutants, fresh=True)).results:
        values["fresh_catch_rate"] = fresh.rate
    return values | ({"gain": asdict(certificate.gain)} if certificate.gain else {})


def failure_lines(outcomes: Sequence[Outcome]) -> list[str]:
    lines = []
    for first, *rest in by_cause(outcomes):
        where = f' after reaching "{first.stage}"' if first.stage != "failed" else ""
        what = "void" if first.status == "void" else f"failed{where}"
        lines.append(plain(f"{1 + len(rest)} {what}: {one_line(first.error, 300)}"))
        lines += [f"  {one_line(first.line)}"] if first.line else []
    return lines


def bug_lines(outcomes: Sequence[Outcome]) -> list[str]:
    found = {"Game bug": breaches(outcomes), "Suspected game bug": suspicions(outcomes)}
    return [f"{label}: {one_line(bug.words, 400)}" for label in found for bug in found[label]]


def mutant_row(result: MutantResult) -> dict[str, str]:
    mutant = result.mutant
    return {
        "id": mutant.id,
        "kind": mutant.kind,
        "description": mutant.description,
        "status": result.status,
    }


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:  # one row a line, for grep
        console.width = 400
    return console


def log(
    study: o.StudyPath = o.HERE,
    more: o.MoreStudies = None,
    name: o.Name = None,
    kept: Annotated[bool, Option("--kept", help="Only the baseline and what was kept.")] = False,
    tsv: Annotated[bool, Option("--tsv", help="Tab-separated, for a spreadsheet.")] = False,
    json: o.Json = False,
) -> None:
    """Say what a run came to, and list its experiments."""
    if tsv and json:
        raise BadInput("give either --tsv or --json")
    studies = o.load_studies(study, more, name)
    if more:
        overview = read_overview(studies, o.warn)
        runs = [({"study": night.label}, night.run) for night in overview if night.run]
    else:
        runs = [({}, read_run(studies[0], o.warn))]
    listed = [(where, run, r) for where, run in runs for r in _records(run, kept)]
    if json:
        o.print_json([where | row(run, r) for where, run, r in listed])
    elif tsv:
        extra = "coder", "finished", "seconds", "usd"
        rows = (at | row(run, r) | {key: getattr(r, key) for key in extra} for at, run, r in listed)
        write_tsv((*["study"] * bool(more), *_COLUMNS, *extra), rows, sys.stdout)
    elif more:
        print_overview(overview)
        for where, run in runs:
            print(f"\n== {where['study']} ==")
            _print_night(run, kept)
    else:
        _print_night(runs[0][1], kept)


def print_overview(rows: Sequence[OverviewRow]) -> None:
    print(headline(rows), end="\n\n")
    _print_table(COLUMNS, (night.cells for night in rows))


def _records(run: StoredRun, only_kept: bool) -> list[Record]:
    return [r for r in run.history.records if not only_kept or r.verdict in ("baseline", "keep")]


def _print_night(run: StoredRun, only_kept: bool) -> None:
    opening = Opening.of(run)
    print_opening(opening.lines(), opening.summary.is_certified)
    print()
    _print_experiments(run, opening.summary, _records(run, only_kept))
    for note in opening.summary.notes():
        print(note)


def print_opening(lines: Sequence[str], is_certified: bool) -> None:
    verdict, *rest = map(printable, lines)
    _console().print(Text(verdict, "bold green" if is_certified else "bold"), soft_wrap=True)
    for line in rest:
        print(line)


def _print_experiments(run: StoredRun, summary: RunSummary, records: Sequence[Record]) -> None:
    history, ties = run.history, ties_taken_in(run)
    rows: list[list[RenderableType]] = []
    others = list(Score(history.champion.outcomes).metrics)[:_MOST_OTHERS]
    for record in records:
        used = f", {ties[record.number]}" if record.number in ties else ""
        verdict = Text(f"revert (tie{used})" if record.tied else record.verdict)
        verdict.stylize(COLOURS.get(record.verdict, "blue"))
        caught, found = Catches(history.mutants(record)).share, Score(record.outcomes).metrics
        score = one_line(summary.score(record)) + (f", catches {caught}" if caught else "")
        also = (f"{found[name]:.6g}" if name in found else "" for name in others)
        rows.append([str(record.number), verdict, score, *also, one_line(record.summary)])
    _print_table(("#", "verdict", "score", *others, "summary"), rows)


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[RenderableType]]) -> None:
    table, console = Table(*columns, box=None, pad_edge=False), _console()
    for cells in rows:
        table.add_row(*cells)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _attempt_lines(record: Record) -> list[str]:
    sides = {"": record.outcomes, "champion": record.rivals, "control": record.controls}
    sides |= {"clock check": record.checks, "champion's clock check": record.rival_checks}
    sides |= {"beside mutants": record.mutated}
    lines = []
    for side, outcomes in sides.items():
        for outcome in outcomes:
            value = "" if outcome.value is None else f"{outcome.value:.6g}"
            notes = [value, side, outcome.role, outcome.stage * (outcome.status == "fail")]
            if outcome.dead_from:
                notes = [side, f"dead from input {outcome.dead_from}", outcome.ending]
            if outcome.mutant:
                notes = [f"mutant {outcome.mutant}", outcome.effect.replace("_", " ")]
            words = one_line(", ".join(filter(None, [*notes, "virtual" * outcome.virtual])))
            head = f"  seed {outcome.seed:<10}  {outcome.status}  {outcome.seconds:5.1f} s"
            lines.append(f"{head}  {words}".rstrip())
    return ["", "Attempts:", *lines] if lines else []


def show(
    number: Annotated[str, Argument(metavar="N", help="The experiment's number.")],
    study: o.StudyPath = o.HERE,
    name: o.Name = None,
    json: o.Json = False,
) -> None:
    """Show one experiment: its reasons, its attempts and its diff."""
    if not number.isdecimal() and str(study).isdecimal():  # `show STUDY N`
        number, study = str(study), Path(number)
    run = read_run(load_study(study).overridden(name), o.warn)
    records = run.history.records
    if not number.isdecimal() or int(number) >= len(records):
        raise BadInput(f"there is no experiment {number}: this run has 0 to {len(records) - 1}")
    record = records[int(number)]
    patch = run.patches([record.number])[record.number]
    if json:
        outcomes = [asdict(outcome) for outcome in record.outcomes]
        for outcome in outcomes:
            del outcome["evidence"]
        more = {"why": record.why, "coder": record.coder, "patch": patch, "outcomes": outcomes}
        more |= {"control": record.control.words, "remark": record.remark}
        o.print_json(row(run, record) | more)
        return
    control = record.control.news(record.reason) and control_in_words(record.control)
    catches = Catches(run.history.mutants(record))
    lines = [
        f"{record.verdict} {record.number:03}: {record.summary}",
        f"commit {run.commit(record.number)[:12]}, coder {record.coder}, {record.finished}, "
        f"{record.seconds:.0f} s, ${record.usd:.2f}",
        "",
        *([f"Why: {record.why}"] if record.why else []),
        f"Result: {reason_in_words(record)}",
        *([f"Clock: {plain(record.clocks_differ)}"] if record.clocks_differ else []),
        *([f"Also: {also}"] if (also := Score(record.outcomes).also) else []),
        *([f"Control: {control}"] if control else []),
        *([f"Note: {record.remark}"] if record.remark else []),
        *(f"Caught: {result.mutant.description}" for result in catches.caught),
        *(f"Not caught: {result.mutant.description}" for result in catches.missed),
        *failure_lines(record.outcomes),
        *bug_lines(record.played),
        *(f"Outage of {span(wait.seconds)}: {wait.why}" for wait in record.waits),
    ]
    for certificate in run.history.certificates_of(record):
        lines += [certificate_line(certificate), *failure_lines(certificate.outcomes)]
        lines += bug_lines(certificate.played)
    lines += _attempt_lines(record)
    print(printable("\n".join(lines)), end="\n\n" if patch else "\n")
    if (console := _console()).is_terminal and patch:
        console.print(Syntax(printable(patch), "diff", background_color="default", word_wrap=True))
    else:
        print(printable(patch), end="")


# The full-width signs start a formula too. "7/10" would become a day in October.
_NOT_TAKEN_AS_TEXT = re.compile(
    r"['=+\-@\uff1d\uff0b\uff0d\uff20].*|[\d\s/.:,%$()eE+-]+|true|false", re.IGNORECASE
)


def write_tsv(columns: Sequence[str], rows: Iterable[Mapping[str, object]], out: TextIO) -> None:
    writer = csv.writer(out, "excel-tab", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = one_line(value, 2000)
    return f"'{text}" if _NOT_TAKEN_AS_TEXT.fullmatch(text) else text
