"""`nightloop promote`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from loop.cli import options as o
from loop.errors import BadInput


def promote(
    study: o.StudyPath = o.HERE,
    more: o.MoreStudies = None,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="The export's folder, such as tests/slot.")
    ] = None,
    suite: Annotated[
        Path | None, Option(metavar="DIR", help="Add each test to the suite in this folder.")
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
    from loop.promote import PromoteOptions, promote_champion, promote_suite

    loaded = [each.overridden(usd=usd) for each in o.load_studies(study, more, name)]
    if to and suite:
        raise BadInput("give --to for one test alone or --suite for a suite, and not both")
    if loaded[1:] and not suite:
        raise BadInput("several studies make a suite. Give --suite DIR, such as tests/games")
    with showing(stderr=True) as progress:
        options = PromoteOptions(to, branch, force, nightly, certify, workers, seed)
        if suite:
            done = promote_suite(loaded, suite, options, progress)
        else:
            done = promote_champion(loaded[0], options, progress)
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
            | ({"left_out": done.left_out} if suite else {})
        )
    raise Exit(0 if done.promoted else 1)
