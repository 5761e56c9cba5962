"""`nightloop report`: a night as one HTML page, with no script and no request."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from markupsafe import Markup

from loop.errors import BadInput
from loop.models import Ledger
from loop.notebook.finding import branch_name
from loop.notebook.reading import StoredRun
from loop.notebook.repository import Repository
from loop.notebook.state import state_folder
from loop.referee.catches import Catches
from loop.referee.events import events_in_words
from loop.referee.score import Score, by_cause
from loop.referee.wording import (
    certificate_line,
    control_in_words,
    failure_in_words,
    plain,
    reason_in_words,
)
from loop.report import films, sections
from loop.report.chart import charts
from loop.report.glossary import words_used
from loop.run.opening import Opening
from loop.run.overview import COLUMNS, OverviewRow, headline
from loop.run.ties import ties_taken_in
from loop.study.program import Study
from loop.system.files import write_whole
from loop.system.templates import HTML, templates
from loop.system.text import counted, printable, span

_SIGNATURE = b'<meta name="generator" content="Nightloop">'


def write_report(run: StoredRun, out: Path | None) -> Path:
    opening = Opening.of(run)
    path = _path(out, opening.state.folder, "report.html")
    _write({path: _night(run, opening)})
    return path


def write_overview(rows: Sequence[OverviewRow], first: Study, out: Path | None) -> Path:
    """It links to a page for each study, beside it: thirty nights' pictures would swamp one."""
    path = _path(out, state_folder(Repository(first), first.name), "overview.html")
    pages, links = dict[Path, str](), {}
    for row in rows:
        if row.run and row.opening:
            stem = "-".join([path.stem, *re.findall(r"\w+", row.label)])
            while (page := path.with_name(f"{stem}.html")) in (path, *pages):
                stem += "-"
            pages[page], links[row.label] = _night(row.run, row.opening), page.name
    overview = _render("overview", headline=headline(rows), columns=COLUMNS, rows=rows, links=links)
    _write({**pages, path: overview})
    return path


def _path(out: Path | None, folder: Path, name: str) -> Path:
    path = out or folder / name
    return (path / name if path.is_dir() else path).resolve()


def _write(pages: Mapping[Path, str]) -> None:
    for path in pages:
        if path.exists() and path.stat().st_size and _SIGNATURE not in path.read_bytes()[:1000]:
            raise BadInput(f"{path} exists, and is not a report. Give another --out")
    for path, page in pages.items():
        write_whole(path, page.encode())


def _night(run: StoredRun, opening: Opening) -> str:
    history, pictures, ties = run.history, opening.state.pictures, ties_taken_in(run)
    patches = run.patches(record.number for record in history.records)
    return _render(
        "night",
        name=run.study.name,
        branch=branch_name(run.study),
        strategy=run.study.strategy,
        opening=opening,
        summary=opening.summary,
        history=history,
        is_browser=bool(run.settings.browser),
        charts=charts(opening.summary),
        ties=ties,
        steps=sections.steps(history, ties),
        files=sections.final_files(run, patches),
        unseen=sections.unseen_states(run),
        films=films.of_the_champions(history, pictures),
        causes=sections.causes(history),
        broken=films.of_bugs(opening.bugs, pictures),
        suspected=films.of_bugs(opening.suspected_bugs, pictures),
        catches=Catches(history.mutants(history.champion)),
        fresh=Catches(history.mutants(history.champion), fresh=True),
        survivors=films.of_survivors(history, pictures),
        voids=by_cause(o for o in history.played if o.status == "void"),
        attempts=sections.attempts(history),
        spend=sections.spend(history),
        models=Ledger(opening.state.ledger, None).by_model(),
        diffs={number: sections.diff(patch) for number, patch in patches.items()},
        commit=run.commit,
        how_caught=lambda result: sections.how_caught(history, result),
        also=lambda record: Score(record.outcomes).also,
    )


def _render(template: str, **values: object) -> str:
    environment = templates(
        "loop.report",
        HTML | {"finalize": _shown},
        span=span,
        counted=counted,
        by_cause=by_cause,
        plain=plain,
        words_used=words_used,
        failure_in_words=failure_in_words,
        with_code=_with_code,
        reason_in_words=reason_in_words,
        control_in_words=control_in_words,
        events_in_words=events_in_words,
        certificate_line=certificate_line,
    )
    return environment.get_template(f"{template}.html.jinja").render(values)


def _with_code(text: str) -> Markup:
    """Sets what stands between backticks as code. All of it is escaped."""
    parts = enumerate(re.split("`([^`]+)`", printable(text)))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in parts)


def _shown(value: object) -> object:
    """Escaping stops markup, but not a letter that reverses the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
