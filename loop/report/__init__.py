"""`nightloop report`: a night as one HTML page, with no script and no request."""

from pathlib import Path

from markupsafe import Markup

from loop.errors import BadInput
from loop.models import Ledger
from loop.notebook.finding import branch_name
from loop.notebook.reading import StoredRun
from loop.notebook.state import StateFolder, state_folder
from loop.referee.catches import Catches
from loop.referee.game_bugs import breaches, suspicions
from loop.referee.score import Score, by_cause
from loop.report import sections
from loop.report.chart import chart
from loop.run.summary import RunSummary, certificate_line
from loop.system.files import write_whole
from loop.system.templates import HTML, templates
from loop.system.text import counted, printable, span

_NAME, _SIGNATURE = "report.html", b'<meta name="generator" content="Nightloop">'


def write_report(run: StoredRun, out: Path | None) -> Path:
    state = StateFolder(state_folder(run.repository, run.study.name))
    path = out or state.folder / _NAME
    path = (path / _NAME if path.is_dir() else path).resolve()
    if path.exists() and path.stat().st_size and _SIGNATURE not in path.read_bytes()[:1000]:
        raise BadInput(f"{path} exists, and is not a report. Give another --out")
    write_whole(path, _page(run, state).encode())
    return path


def _page(run: StoredRun, state: StateFolder) -> str:
    history, summary = run.history, RunSummary(run.history, run.settings)
    page = templates(
        "loop.report",
        HTML | {"finalize": _shown},
        span=span,
        counted=counted,
        by_cause=by_cause,
        certificate_line=certificate_line,
    ).get_template("page.html.jinja")
    patches = run.patches(record.number for record in history.records)
    return page.render(
        name=run.study.name,
        branch=branch_name(run.study),
        summary=summary,
        history=history,
        best=Score(history.champion_outcomes),
        is_browser=bool(run.settings.browser),
        chart=chart(summary),
        films=sections.films(history, state.pictures),
        causes=sections.causes(history),
        broken=sections.bug_films(breaches(history.played), state.pictures),
        bugs=sections.bug_films(suspicions(history.played), state.pictures),
        catches=Catches(history.mutants(history.champion)),
        fresh=Catches(history.mutants(history.champion), fresh=True),
        survivors=sections.survivor_cells(history, state.pictures),
        voids=by_cause(o for o in history.played if o.status == "void"),
        states=sections.states(run),
        spend=sections.spend(history),
        models=Ledger(state.ledger, None).by_model(),
        diffs={number: sections.diff(patch) for number, patch in patches.items()},
        commit=run.commit,
        also=lambda record: Score(record.outcomes).also,
    )


def _shown(value: object) -> object:
    """Escaping stops markup, but not a letter that reverses the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
