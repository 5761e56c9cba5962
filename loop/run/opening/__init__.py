"""What the morning reads first: in `log`, in the report, at the end of `run`, and in `notify`."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from loop.notebook.reading import StoredRun
from loop.notebook.state import StateFolder, state_folder
from loop.referee.game_bugs import GameBug, breaches, suspicions
from loop.run.opening.advice import NextStep, next_step, obstacles
from loop.run.opening.proof import evidence, proven, unproven
from loop.run.summary import RunSummary
from loop.study.program import Study
from loop.system.text import one_line

_LONGEST = 1000  # letters in a line


@dataclass(frozen=True)
class Topic:
    key: str
    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Opening:
    study: Study
    summary: RunSummary
    state: StateFolder

    @classmethod
    def of(cls, run: StoredRun) -> "Opening":
        state = StateFolder(state_folder(run.repository, run.study.name))
        is_running, has_changed = bool(state.running_as()), run.is_merged and _has_changed(run)
        return cls(run.study, RunSummary(run.history, run.settings, is_running, has_changed), state)

    @property
    def bugs(self) -> list[GameBug]:
        return breaches(self.summary.history.played)

    @property
    def suspected_bugs(self) -> list[GameBug]:
        return suspicions(self.summary.history.played)

    @property
    def standing(self) -> list[str]:
        """The sentences under the verdict."""
        is_clean = self.summary.settings.browser and not (self.bugs or self.suspected_bugs)
        clean = ["No bug was seen in the game."] if is_clean and self._has_passed else []
        return [*self.summary.answer()[1:], *clean]

    @property
    def _has_passed(self) -> bool:
        return any(outcome.status == "pass" for outcome in self.summary.history.champion_outcomes)

    @property
    def topics(self) -> list[Topic]:
        summary, proves = self.summary, "proves" if self._has_passed else "would prove"
        found = [
            ("blocked", "What stood in the way", obstacles(summary)),
            ("proves", f"What a pass {proves}", proven(summary)),
            ("gaps", "What it does not prove", unproven(summary)),
            ("evidence", "How sure that is", evidence(summary)),
        ]
        return [
            Topic(key, title, [one_line(line, _LONGEST) for line in lines])
            for key, title, lines in found
            if lines
        ]

    @property
    def next_step(self) -> NextStep:
        return next_step(self.summary, self.study)

    @property
    def command(self) -> str:
        """To be typed in the study's folder."""
        is_named = self.study.name != (self.study.settings.name or self.study.folder.name)
        name = ["--name", self.study.name] if is_named else []
        return shlex.join(["nightloop", *self.next_step.arguments, *name])

    def lines(self) -> list[str]:
        verdict = self.summary.answer()[0]
        lines = [verdict, *self._with_frames("Game bug", self.bugs), *self.standing]
        lines += self._with_frames("Suspected game bug", self.suspected_bugs)
        for topic in self.topics:
            lines += ["", f"{topic.title}:", *(f"  - {line}" for line in topic.lines)]
        typed = _cd_to(self.study.folder) + self.command
        return [*lines, "", f"Next: {self.next_step.advice}", f"  {typed}"]

    def _with_frames(self, label: str, bugs: Sequence[GameBug]) -> list[str]:
        lines = []
        for bug in bugs:
            lines.append(f"{label}: {one_line(bug.words, 500)}")
            if frames := self.state.pictures.bug_frames(bug):
                lines.append(f"  Frames: {' '.join(map(str, frames))}")
        return lines


def _cd_to(folder: Path) -> str:
    with suppress(OSError):  # either folder may have been removed overnight
        if folder.samefile(Path()):
            return ""
    return f"cd {shlex.quote(str(folder))} && "


def _has_changed(run: StoredRun) -> bool:
    """A merged night is read with today's program.md, which may ask for more than it was shown."""
    from loop.run.wiring import task_digest  # slow to import

    baseline = run.history.baseline
    return baseline.task != task_digest(replace(run.study, settings=run.settings), baseline.vision)
