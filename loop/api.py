"""Runs a study from Python, and has a player's types. No other module is public.

See docs/python.md and docs/players.md.
"""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from loop.errors import BadInput, EnvironmentFailure, NightloopError, Outage
from loop.players.values import Decision, Observation, Option
from loop.records import Certificate, Record, Summary
from loop.referee.wording import certificate_line
from loop.run.python_parts import (
    Coder,
    Edit,
    OwnCoder,
    OwnTask,
    OwnVision,
    Result,
    Task,
    Turn,
    Vision,
)
from loop.run.start import RunOptions, run_night
from loop.run.wiring import Parts
from loop.study.program import load_study
from loop.system.listener import Listener
from loop.system.text import one_line

__all__ = [
    "BadInput",
    "Coder",
    "Decision",
    "Edit",
    "EnvironmentFailure",
    "NightloopError",
    "Observation",
    "Option",
    "Outage",
    "Result",
    "Summary",
    "Task",
    "Turn",
    "Vision",
    "run",
]


class _Teller(Listener):
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say

    def say(self, text: str) -> None:
        self._say(one_line(text, 2000))

    def recorded(self, entry: Record | Certificate) -> None:
        if isinstance(entry, Certificate):
            self.say(certificate_line(entry))
        else:
            self.say(f"{entry.verdict} {entry.number:03}: {entry.summary} | {entry.reason}")


def run(
    study: str | PathLike[str] = ".",
    *,
    coder: Coder | str | None = None,
    task: Task | None = None,
    vision: Vision | str | None = None,
    name: str | None = None,
    experiments: int | None = None,
    hours: float | None = None,
    usd: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    cluster: str | None = None,
    trial: bool = True,
    say: Callable[[str], object] = lambda line: None,
) -> Summary:
    """As `nightloop run`. A string for `coder` or `vision` is that flag's value."""
    if workers is not None and workers < 1:
        raise BadInput(f"workers must be 1 or more, not {workers}")
    loaded = load_study(Path(study)).overridden(
        name,
        coder=coder if isinstance(coder, str) else None,
        vision=vision if isinstance(vision, str) else None,
        experiments=experiments,
        hours=hours,
        usd=usd,
    )
    parts = Parts(
        coder=None if coder is None or isinstance(coder, str) else OwnCoder(coder),
        task=None if task is None else OwnTask(task, loaded),
        vision=None if vision is None or isinstance(vision, str) else OwnVision(vision, loaded),
        cluster=cluster,
    )
    options = RunOptions(_Teller(say), workers, seed, parts=parts, trial=trial)
    summary, words, _ = run_night(loaded, options)
    say(one_line(f"Stopped: {words}.", 2000))
    return summary
