"""Parts that a program brings through `loop.api`, and how they fit the loop's own seams."""

import math
import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from loop import tasks
from loop.coders import CoderContext
from loop.coders.brief import write_brief
from loop.errors import BadInput, EnvironmentFailure, Outage
from loop.kit.vision.prompt import UNKNOWN, Prompt
from loop.records import Evidence, Outcome, Proposal, Request
from loop.study.program import Study
from loop.system.text import one_line

PROVIDER = "python"


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What a coder is given."""

    number: int  # of the experiment
    brief: str
    files: Mapping[str, bytes]  # the champion's editable files
    pictures: Sequence[bytes] = ()  # JPEG, of failures


@dataclass(frozen=True)
class Edit:
    summary: str
    files: Mapping[str, str | bytes | None]  # whole, by path; None deletes, and the rest stay
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Result:
    passed: bool = True
    value: float | None = None  # of the study's `metric`
    error: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)  # recorded and shown


class Coder(Protocol):
    def propose(self, turn: Turn, /) -> Edit | None:
        """None when there is nothing left to try."""


class Task(Protocol):
    def attempt(self, files: Mapping[str, bytes], seed: int, /) -> Result:
        """An exception fails the attempt, but `Outage` makes it void."""


class Vision(Protocol):
    def state(self, frame: bytes, prompt: str, states: Sequence[str], /) -> str:
        """Which of `states` a JPEG of the canvas shows, or "unknown"."""


def name_of(part: object) -> str:
    return f"{PROVIDER}:{one_line(str(getattr(part, 'name', type(part).__name__)), 60)}"


class OwnCoder:
    def __init__(self, coder: Coder) -> None:
        self._coder, self.name = coder, name_of(coder)

    def propose(self, context: CoderContext) -> Proposal | None:
        notebook, answering = context.notebook, "Give each file that you change in full."
        brief = write_brief(context, answering, None)
        edit = self._coder.propose(
            Turn(
                number=len(notebook.history.records),
                brief=brief.text,
                files=dict(notebook.champion),
                pictures=[shot.image for shot in brief.shots],
            )
        )
        if edit is None:
            return None
        if not isinstance(edit, Edit):
            raise BadInput(f"{self.name} must return an Edit or None, not {type(edit).__name__}")
        changes = {p: d.encode() if isinstance(d, str) else d for p, d in edit.files.items()}
        return Proposal(edit.summary, edit.why, changes)


class OwnTask(tasks.Task):
    def __init__(self, task: Task, study: Study) -> None:
        command = study.settings.command
        if command is None or command.run or command.setup or command.guard or command.link:
            raise study.error(
                "command:" if command else "browser:",
                "a Task from Python needs `command` with no run, setup, guard or link",
            )
        self._task, self._command, self._scrub = task, command, study.privacy.scrub

    def attempt(self, request: Request) -> Outcome:
        started, seed, trace = time.monotonic(), request.seed, ""
        try:
            result = self._task.attempt(dict(request.files), seed)
        except Outage as outage:
            return Outcome(seed, "void", error=one_line(self._scrub(str(outage)), 300))
        except EnvironmentFailure:
            raise
        except (Exception, SystemExit) as error:
            result = Result(passed=False, error=f"{type(error).__name__}: {error}")
            trace = self._scrub(traceback.format_exc(limit=-5))[-2000:]
        if not isinstance(result, Result):
            raise BadInput(
                f"{name_of(self._task)} must return a Result, not {type(result).__name__}"
            )
        others = {one_line(k, 40): float(v) for k, v in result.metrics.items() if math.isfinite(v)}
        outcome = Outcome(
            seed, "pass", 1, "pass", seconds=round(time.monotonic() - started, 3), metrics=others
        )
        metric, value = self._command.metric, result.value
        if result.passed and not metric:
            return outcome
        if result.passed and value is not None and math.isfinite(value):
            return replace(outcome, value=float(value))
        words = f"{metric} is not a finite number: {value}" if result.passed else result.error
        return replace(
            outcome,
            status="fail",
            rung=0,
            stage="failed",
            error=one_line(self._scrub(words), 300) or "it did not pass",
            evidence=Evidence((("Traceback", trace),)) if trace else None,
        )

    def describe(self) -> str:
        command = self._command
        measure = f"It gives the metric `{command.metric}`; {command.direction} is better."
        return f"A program measures each version. {measure if command.metric else ''}".strip()


class OwnVision:
    def __init__(self, vision: Vision, study: Study) -> None:
        browser = study.settings.browser
        if browser is None or browser.needs_a_vision_model:
            raise study.error("sees", "a Vision from Python needs a `browser` study with no `sees`")
        self._vision, self.name = vision, name_of(vision)

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        answer = str(self._vision.state(frame, prompt.text, prompt.names)).strip().lower()
        return answer if answer in prompt.names else UNKNOWN

    def sees(self, frame: bytes, text: str) -> bool:
        raise NotImplementedError("a study with `sees` is refused")
