"""`nightloop doctor` and `nightloop probe`."""

import secrets
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.text import Text
from typer import Exit, Option

from loop.cli import options as o
from loop.cli.progress import showing
from loop.study.program import load_study
from loop.system.text import one_line

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}
_INDENT = " " * 18


def doctor(
    study: o.StudyPath = o.HERE,
    champion: o.Champion = False,
    name: o.Name = None,
    coder: o.CoderFlag = None,
    vision: o.VisionFlag = None,
    seed: o.Seed = None,
    json: o.Json = False,
    no_trial: o.NoTrial = False,
) -> None:
    """Check git, models, browser, site, game and judge before a night is spent."""
    loaded = load_study(study).overridden(name, coder=coder, vision=vision)
    from loop.preflight.doctor import examine

    with showing(stderr=True) as progress:
        found = list(examine(loaded, champion, _or_any(seed), progress, not no_trial))
    console = Console(stderr=json, highlight=False, soft_wrap=True)
    for finding in found:
        status = (f"{finding.status:<6}", _COLOURS[finding.status])
        console.print(Text.assemble(status, f"{finding.check:<12}", one_line(finding.detail, 600)))
        if finding.fix:
            fix = textwrap.wrap(f"Fix: {one_line(finding.fix, 600)}", 82)
            console.print(Text("\n".join(_INDENT + line for line in fix)))
    if json:
        o.print_json([{k: v for k, v in asdict(f).items() if k != "exit_status"} for f in found])
    raise Exit(next((finding.exit_status for finding in found if finding.status == "fail"), 0))


def probe(
    study: o.StudyPath = o.HERE,
    out: Annotated[Path | None, Option(help="Where to write the picture, as .png or .jpg.")] = None,
    inputs: Annotated[
        int | None, Option(min=1, help="Inputs in all. By default max_inputs if it is set, or 120.")
    ] = None,
    champion: o.Champion = False,
    name: o.Name = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Map what on the canvas responds, and to which kind of input."""
    loaded = load_study(study).overridden(name)
    from loop.preflight import probe as probing

    with showing(stderr=True) as progress:
        report = probing.probe(loaded, champion, _or_any(seed), inputs, out, progress)
    lines = [*report.lines, *(f"Seen in the page: {one_line(e, 300)}" for e in report.errors[:5])]
    lines += [f"{report.inputs} inputs. The picture is {report.picture}"] if report.picture else []
    o.print_lines(*lines, stderr=json)
    if json:
        picture = report.picture and str(report.picture)
        o.print_json(
            {
                "picture": picture,
                "spots": report.spots,
                "inputs": report.inputs,
                "errors": report.errors,
            }
        )
    raise Exit(0 if report.spots else 1)


def _or_any(seed: int | None) -> int:
    return secrets.randbelow(1_000_000) if seed is None else seed
