"""`nightloop peek`."""

import secrets
from typing import Annotated

from typer import Exit, Option

from loop.cli import options as o
from loop.study.program import load_study


def peek(
    study: o.StudyPath = o.HERE,
    champion: o.Champion = False,
    name: o.Name = None,
    vision: o.VisionFlag = None,
    usd: o.Usd = None,
    seed: Annotated[int | None, Option(help="The attempt's own, as a failure names it.")] = None,
    json: o.Json = False,
) -> None:
    """Run the brief's edit, or else the checkout, once, and show all that it saw. No verdict."""
    loaded = load_study(study).overridden(name, vision=vision, usd=usd)
    from loop.cli.progress import showing
    from loop.preflight import peek as peeking

    with showing(stderr=True) as progress:
        chosen = secrets.randbelow(2**31 - 1) + 1 if seed is None else seed
        report = peeking.peek(loaded, champion, chosen, progress)
    outcome, strip = report.outcome, report.filmstrip
    if json:
        fields = "seed", "status", "stage", "error", "states", "readings", "breaches"
        o.print_json(
            {field: getattr(outcome, field) for field in fields}
            | {"text": report.text, "pictures": [*map(str, report.pictures)]}
            | {"filmstrip": strip and str(strip)}
        )
    else:
        print(report.text)
        if strip:
            print(f"\nThe pictures are in {strip.parent}, by number, and together in {strip.name}")
    raise Exit(0 if outcome.status == "pass" else 1)
