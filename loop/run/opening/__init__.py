"""What the morning reads first: in `log`, in the report, at the end of `run`, and in `notify`."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from loop.notebook.reading import StoredRun
from loop.notebook.state import StateFolder, state_folder
from loop.referee.game_bugs import GameBug, breaches, suspicions
from loop.run.opening.advice import NextStep, failures_by_cause, next_step, obstacles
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
        is_metric = summary.settings.command and summary.settings.command.metric
        found = [
            ("blocked", "What stood in the way", obstacles(summary)),
            (
                "proves",
                "What was measured" if is_metric else f"What a pass {proves}",
                proven(summary),
            ),
            ("gaps", "What it does not prove", unproven(summary)),
            ("evidence", "How sure that is", evidence(summary)),
        ]
        return [
            Topic(key, title, [one_line(line, _LONGEST) for line in lines])
            for key, title, lines in found
            if lines
        ]

    def commands(self, from_here: bool = False) -> list[tuple[str, str]]:
        """Each after its advice. They work in any folder, unless they are to be typed here."""
        study = self.study
        is_named = study.name != (study.settings.name or study.folder.name)
        name = ["--name", study.name] if is_named else []
        cd = (
            ""
            if from_here and _is_here(study.folder)
            else f"cd {shlex.quote(str(study.folder))} && "
        )
        return [
            (step.advice, cd + shlex.join(["nightloop", *step.arguments, *name]))
            for step in (next_step(self.summary, study), *self._replay())
        ]

    def _replay(self) -> Iterator[NextStep]:
        """Of the commonest failure: the attempt that the report has pictures of, if it is one."""
        history = self.summary.history
        can_peek = self.summary.settings.browser and not history.control(history.champion).flaw
        if self.summary.is_certified or not can_peek:
            return
        for group in failures_by_cause(history)[:1]:
            seeds = [outcome.seed for outcome in group]
            filmed = (o.seed for o in self.state.pictures.films_of(history, history.champion))
            seed = next((seed for seed in filmed if seed in seeds), seeds[0])
            advice = "Or first replay a seed that failed."
            yield NextStep(advice, ("peek", "--champion", "--seed", str(seed)))

    def lines(self) -> list[str]:
        verdict = self.summary.answer()[0]
        lines = [verdict, *self._with_frames("Game bug", self.bugs), *self.standing]
        lines += self._with_frames("Suspected game bug", self.suspected_bugs)
        for topic in self.topics:
            lines += ["", f"{topic.title}:", *(f"  - {line}" for line in topic.lines)]
        lines.append("")
        for advice, command in self.commands(from_here=True):
            lines += [advice if lines[-1] else f"Next: {advice}", f"  {command}"]
        return lines

    def _with_frames(self, label: str, bugs: Sequence[GameBug]) -> list[str]:
        lines = []
        for bug in bugs:
            lines.append(f"{label}: {one_line(bug.words, 500)}")
            if frames := self.state.pictures.bug_frames(bug):
                lines.append(f"  Frames: {' '.join(map(str, frames))}")
        return lines


def _is_here(folder: Path) -> bool:
    with suppress(OSError):  # either folder may have been removed overnight
        return folder.samefile(Path())
    return False


def _has_changed(run: StoredRun) -> bool:
    """A merged night is read with today's program.md, which may ask for more than it was shown."""
    from loop.run.wiring import task_digest  # slow to import

    baseline = run.history.baseline
    return baseline.task != task_digest(replace(run.study, settings=run.settings), baseline.vision)
