"""`nightloop status`."""

import time
from typing import TYPE_CHECKING

from loop.cli import options as o
from loop.notebook.finding import branch_name
from loop.study.program import load_study
from loop.system.text import counted, one_line, span

if TYPE_CHECKING:
    from loop.run.status import Activity


def status(study: o.StudyPath = o.HERE, name: o.Name = None, json: o.Json = False) -> None:
    """Look at a run in progress. Changes nothing."""
    from loop.run.status import read_status

    loaded = load_study(study).overridden(name)
    found, branch = read_status(loaded, o.warn), branch_name(loaded)
    summary, history, activity = found.summary, found.summary.history, found.activity
    if json:
        o.print_json(
            {
                "branch": branch,
                "running": bool(found.pid),
                "pid": found.pid,
                "doing": activity and activity.doing,
                "stop_reason": None if found.pid else summary.stop_reason,
                "certified": summary.is_certified,
                "champion": history.champion.number if history.records else None,
                "experiments": history.experiment_count,
                "kept": len(summary.kept),
                "attempts": found.attempts,
                "seconds": round(found.seconds, 1),
                "usd": round(found.usd, 6),
            }
        )
        return
    if not found.pid:
        print(f"{branch} is not running.", *summary.answer(), *summary.bug_lines(), sep="\n")
        return
    lines = [f"{branch} is running, as process {found.pid}."]
    lines += _activity_lines(activity) if activity else []
    if history.records:
        last = history.records[-1]
        lines += [
            f"Last: {last.verdict} {last.number:03}: {last.summary}",
            f"Best version: experiment {history.champion.number}. {summary.change}",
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
