"""`nightloop repair`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from loop.cli import options as o
from loop.study.program import load_study

_ENDINGS = {
    "healthy": ("Healthy: the test still meets its goal.", 0),
    "changed": ("Changed: the game is different, and the test has been repaired.", 0),
    "broken": ("Broken: the game fails its test, and the test was left as it is.", 1),
    "outage": ("Outage: the game could not be judged, and nothing was changed.", 3),
}


def repair(
    study: o.StudyPath = o.HERE,
    name: o.Name = None,
    coder: o.CoderFlag = None,
    vision: o.VisionFlag = None,
    experiments: o.Experiments = None,
    hours: o.Hours = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
    cluster: o.Cluster = None,
    no_trial: o.NoTrial = False,
    report: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Where a bug report goes.")
    ] = None,
) -> None:
    """Say why a certified test fails: mend it if the game changed, or report the game's bug."""
    loaded = load_study(study).overridden(
        name, coder=coder, vision=vision, experiments=experiments, hours=hours, usd=usd
    )
    from loop.cli.progress import showing
    from loop.repair import repair
    from loop.run.start import RunOptions
    from loop.run.wiring import Parts

    with showing(stderr=json) as progress:
        parts = Parts(cluster=cluster)
        options = RunOptions(progress, workers, seed, progress.follow, parts, trial=not no_trial)
        found = repair(loaded, options, report)
    headline, status = _ENDINGS[found.diagnosis]
    lines = [headline, *(f"  {line}" for line in found.evidence)]
    lines += [f"Review the branch {found.branch}."] if found.branch else []
    lines += [f"The bug report is {found.report}"] if found.report else []
    o.print_lines(*lines, stderr=json)
    if json:
        o.print_json(asdict(found))
    raise Exit(status)
