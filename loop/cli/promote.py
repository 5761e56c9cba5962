"""`nightloop promote`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from loop.cli import options as o
from loop.study.program import load_study


def promote(
    study: o.StudyPath = o.HERE,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="The export's folder, such as tests/slot.")
    ] = None,
    branch: Annotated[
        str | None, Option(help="Make one commit on this new branch, and leave the checkout alone.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Take a champion with no certificate.")] = False,
    nightly: Annotated[
        bool, Option("--nightly", help="Keep the vision model, in a job that blocks no merge.")
    ] = False,
    certify: Annotated[bool, Option(help="Run the export until it has shown the goal.")] = True,
    name: o.Name = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Export the champion as a pytest test with a CI workflow, or a metric's winning files."""
    from loop.cli.progress import showing
    from loop.promote import PromoteOptions, promote_champion

    loaded = load_study(study).overridden(name, usd=usd)
    with showing(stderr=True) as progress:
        options = PromoteOptions(to, branch, force, nightly, certify, workers, seed)
        done = promote_champion(loaded, options, progress)
    o.print_lines(*done.notes, stderr=json)
    if json:
        o.print_json(
            {
                "promoted": done.promoted,
                "certified": done.certified,
                "files": list(map(str, done.files)),
                "branch": branch if done.commit else None,
                "commit": done.commit,
            }
        )
    raise Exit(0 if done.promoted else 1)
