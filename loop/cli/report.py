"""`nightloop report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from loop.cli import options as o
from loop.notebook.reading import read_run
from loop.run.overview import read_overview


def report(
    study: o.StudyPath = o.HERE,
    more: o.MoreStudies = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The file. By default one in the state folder.")
    ] = None,
    name: o.Name = None,
    json: o.Json = False,
) -> None:
    """Write the night as one HTML page that needs nothing else."""
    from loop.report import write_overview, write_report

    studies = o.load_studies(study, more, name)
    if more:
        path = write_overview(read_overview(studies, o.warn), studies[0], out)
    else:
        path = write_report(read_run(studies[0], o.warn), out)
    if json:
        o.print_json({"path": str(path)})
    else:
        print(path)
