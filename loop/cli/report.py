"""`nightloop report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from loop.cli import options as o
from loop.notebook.reading import read_run
from loop.study.program import load_study


def report(
    study: o.StudyPath = o.HERE,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The file. By default one in the state folder.")
    ] = None,
    name: o.Name = None,
    json: o.Json = False,
) -> None:
    """Write the night as one HTML page that needs nothing else."""
    from loop.report import write_report

    path = write_report(read_run(load_study(study).overridden(name), o.warn), out)
    if json:
        o.print_json({"path": str(path)})
    else:
        print(path)
