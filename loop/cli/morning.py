"""status, report and promote."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from loop.cli import options as o
from loop.notebook.reading import branch_name, read_run
from loop.referee.score import Score
from loop.study.program import load_study
from loop.system.text import counted, one_line, printable, span

if TYPE_CHECKING:
    from loop.run.status import Activity


def status(study: o.StudyPath = o.HERE, name: o.Name = None, json: o.Json = False) -> None:
    """Look at a run in progress. Changes nothing."""
    from loop.run.status import read_status

    loaded = load_study(study).overridden(name)
    found, branch = read_status(loaded), branch_name(loaded)
    story, history, activity = found.story, found.story.history, found.activity
    if json:
        o.print_json(
            {
                "branch": branch,
                "running": bool(found.pid),
                "pid": found.pid,
                "doing": activity and activity.doing,
                "stop_reason": None if found.pid else story.stop_reason,
                "certified": story.is_certified,
                "champion": history.champion.number if history.records else None,
                "experiments": history.experiment_count,
                "kept": len(story.kept),
                "attempts": found.attempts,
                "seconds": round(found.seconds, 1),
                "usd": round(found.usd, 6),
            }
        )
        return
    if not found.pid:
        print(f"{branch} is not running.", *story.answer(), sep="\n")
        return
    lines = [f"{branch} is running, as process {found.pid}."]
    lines += _activity_lines(activity) if activity else []
    if history.records:
        last, best = history.records[-1], Score(history.champion_outcomes)
        lines += [
            f"Last: {last.verdict} {last.number:03}: {last.summary}",
            f"Champion: experiment {history.champion.number}, {best}. {story.change}",
        ]
    used = counted(found.attempts, "attempt")
    lines.append(f"So far: {span(found.seconds)}, {used} and ${found.usd:.2f}.")
    print(*(one_line(line, 600) for line in lines), sep="\n")


def _activity_lines(activity: "Activity") -> list[str]:
    wanted = f" ({counted(activity.wanted, 'attempt')})" if activity.wanted else ""
    counts = ", ".join(f"{kind} {count}" for kind, count in activity.attempts.items())
    return [
        f"For the last {span(time.time() - activity.began)}: {activity.doing}{wanted}",
        *([f"Its attempts: {counts}."] if counts else []),
        *([f"It said: {activity.news}"] if activity.news else []),
    ]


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

    path = write_report(read_run(load_study(study).overridden(name)), out)
    if json:
        o.print_json({"path": str(path)})
    else:
        print(path)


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
        order = PromoteOptions(to, branch, force, nightly, certify, workers, seed)
        done = promote_champion(loaded, order, progress)
    print(printable("\n".join(done.notes)), file=sys.stderr if json else sys.stdout)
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
