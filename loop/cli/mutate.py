"""`nightloop mutate`."""

from typer import Exit

from loop.cli import options as o
from loop.cli.log import mutant_row
from loop.referee.catches import Catches
from loop.study.program import load_study
from loop.system.text import one_line

_ORDER = "survived", "not_reached", "caught", "no_effect"


def mutate(
    study: o.StudyPath = o.HERE,
    champion: o.Champion = False,
    name: o.Name = None,
    vision: o.VisionFlag = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Plant bugs in the game, and say which of them the test catches. Changes nothing."""
    loaded = load_study(study).overridden(name, vision=vision, usd=usd)
    from loop.cli.progress import showing
    from loop.run import start

    with showing(stderr=True) as progress:
        results, problem = start.mutate(loaded, start.RunOptions(progress, workers, seed), champion)
    catches = Catches(results)
    lines = [problem] if problem else [f"The test catches {catches}."]
    for result in sorted(results, key=lambda result: _ORDER.index(result.status)):
        status, mutant = result.status.replace("_", " "), result.mutant
        lines.append(f"{status:<12} {mutant.kind:<12} {one_line(mutant.description)}")
    o.print_lines(*lines, stderr=json)
    if json:
        o.print_json({"catch_rate": catches.rate, "mutants": [*map(mutant_row, results)]})
    raise Exit(0 if catches.meets(loaded.settings.catch_goal or 0) else 1)
