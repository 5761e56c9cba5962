"""`nightloop report`: a night as one HTML page, with no script and no request."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from loop.errors import BadInput
from loop.models import Ledger
from loop.notebook.reading import StoredRun, branch_name
from loop.notebook.state import StateFolder, state_folder
from loop.referee.causes import by_cause, suspected_bugs
from loop.referee.score import Score
from loop.report import tables
from loop.report.chart import chart
from loop.report.filmstrips import films
from loop.run.summary import RunSummary, certificate_line
from loop.system.files import write_whole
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
    history, story = run.history, RunSummary(run.history, run.settings)
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    templates.filters.update(
        span=span, counted=counted, by_cause=by_cause, certificate_line=certificate_line
    )
    patches = run.patches(record.number for record in history.records)
    return templates.get_template("page.html.jinja").render(
        name=run.study.name,
        branch=branch_name(run.study),
        story=story,
        history=history,
        best=Score(history.champion_outcomes),
        is_browser=bool(run.settings.browser),
        chart=chart(story),
        films=films(history, state.pictures),
        causes=tables.causes(history),
        bugs=suspected_bugs(history.played),
        voids=by_cause(o for o in history.played if o.status == "void"),
        states=tables.states(run),
        spend=tables.spend(history),
        models=Ledger(state.ledger, None).by_model(),
        diffs={number: tables.diff(patch) for number, patch in patches.items()},
        commit=run.commit,
        also=lambda record: Score(record.outcomes).also,
    )


def _shown(value: object) -> object:
    """Escaping stops markup, but not a letter that reverses the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
