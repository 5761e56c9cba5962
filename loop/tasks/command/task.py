"""Runs a study's commands on one version, and says how they ended."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from loop.records import Evidence, Files, Outcome, Request
from loop.study.program import Study
from loop.study.settings import Command
from loop.system.files import refuse_a_full_disk
from loop.system.processes import Finished, Shell
from loop.system.text import one_line, printable
from loop.tasks import Task
from loop.tasks.command.metrics import other_metrics, read_metric
from loop.tasks.command.workspace import SetupFailed, Workspaces

_USUALLY_NEEDED = ("node_modules", ".venv", "venv", "vendor")
_FAILED_TEST = re.compile(r"^FAILED .*", re.MULTILINE)
_ERROR = re.compile(r"^ {,8}[\w.]{,60}(?:Error|Exception): .*", re.MULTILINE)
_MISSING = re.compile("not found|cannot find|no such file|no module named", re.IGNORECASE)


class CommandTask(Task):
    def __init__(
        self, command: Command, workspaces: Workspaces, shell: Shell, lacking: str
    ) -> None:
        """`lacking` is a folder of the user's that no attempt gets, and that one may well need."""
        self._command, self._workspaces, self._shell = command, workspaces, shell
        self._lacking = lacking

    def attempt(self, request: Request) -> Outcome:
        metric = self._command.metric
        try:
            with self._workspaces.folder(request.files) as folder:
                started = time.monotonic()
                finished = self._run(str(self._command.run), folder, request.seed)
                seconds = round(time.monotonic() - started, 3)
        except SetupFailed as failed:
            error = f"setup failed: {_failure(failed.finished)}"
            return _failed(Outcome(request.seed, "fail"), error, failed.finished)
        others = other_metrics(*finished.unscrubbed, metric)
        outcome = Outcome(request.seed, "pass", 1, "pass", seconds=seconds, metrics=others)
        if error := _failure(finished):
            return _failed(outcome, error, finished)
        try:
            value = read_metric(*finished.unscrubbed, metric, self._shell.scrub) if metric else None
            return replace(outcome, value=value)
        except ValueError as problem:
            return _failed(outcome, self._shell.scrub(str(problem)), finished)

    def remark(self, files: Files, outcomes: Sequence[Outcome]) -> str | None:
        notes = (text for o in outcomes if o.evidence for _, text in o.evidence.notes)
        if self._lacking and all(o.error for o in outcomes) and any(map(_MISSING.search, notes)):
            return (
                f"Attempts do not get {self._lacking}, which git ignores. If the command needs "
                f"it, program.md must have `link: {self._lacking}` under command."
            )
        return None

    def guard(self, files: Files) -> str | None:
        if not self._command.guard:
            return None
        try:
            with self._workspaces.folder(files) as folder:
                error = _failure(self._run(self._command.guard, folder, 0))
        except SetupFailed as failed:
            error = f"setup failed: {_failure(failed.finished)}"
        if error:
            refuse_a_full_disk()
        return f"The guard `{self._command.guard}` failed: {error}" if error else None

    def describe(self) -> str:
        command = self._command
        lines = [
            *(
                [f"Each version is first prepared, once, by `{command.setup}`."]
                * bool(command.setup)
            ),
            f"Each attempt runs `{command.run}` in a copy of the study, with NIGHTLOOP_SEED set.",
            f"It passes when it exits with status 0 within {command.timeout:g} s.",
        ]
        if command.metric:
            lines.append(f"It prints the metric `{command.metric}`; {command.direction} is better.")
        if command.min_effect != "0":
            lines.append(f"A gain under {command.min_effect} is not kept.")
        if command.guard:
            lines.append(f"An edit is kept only if `{command.guard}` also exits with status 0.")
        return "\n".join(lines)

    def _run(self, command: str, folder: Path, seed: int) -> Finished:
        return self._shell.run(command, folder, self._command.timeout, NIGHTLOOP_SEED=str(seed))


def _failure(finished: Finished) -> str:
    if finished.overrun:
        return f"it {finished.overrun}"
    if finished.status == 0:
        return ""
    said = finished.stderr.strip() or finished.stdout.strip()
    # A test runner ends with its totals, which are the same whatever the cause.
    telling = _FAILED_TEST.findall(finished.stdout)[:1] or _ERROR.findall(said)
    last = telling[-1] if telling else said.rpartition("\n")[2]
    return f"exit status {finished.status}" + (f": {one_line(last)}" if last else "")


def _failed(outcome: Outcome, error: str, finished: Finished) -> Outcome:
    refuse_a_full_disk()
    streams = ("Standard output", finished.stdout), ("Standard error", finished.stderr)
    notes = tuple((title, printable(text[-2000:])) for title, text in streams if text.strip())
    evidence = Evidence(notes)
    return replace(outcome, status="fail", rung=0, stage="failed", error=error, evidence=evidence)


@contextmanager
def open_command_task(
    study: Study, folder: Path, paths: Sequence[str], shell: Shell, links_from: Path
) -> Iterator[CommandTask]:
    """`paths` are the study's files in `folder`."""
    command, fixed = study.settings.command, [path for path in paths if not study.may_edit(path)]
    assert command is not None
    if command.run is None:
        raise study.error("command:", "command needs `run`, unless Python gives the run a Task")
    links = {name.rstrip("/"): links_from / name for name in command.link}
    editable = [links_from / path for path in paths if study.may_edit(path)]
    for name, target in links.items():
        if study.is_private(name):
            raise study.error("link", f"{name} is private, so it cannot be linked")
        if not target.exists():
            raise study.error("link", f"there is no {target} to link. Install it first")
        # As a package of an npm workspace does.
        ways = [target, *(p for p in (*target.glob("*"), *target.glob("@*/*")) if p.is_symlink())]
        for way, place in ((way, way.resolve()) for way in ways):
            if any(path.is_relative_to(place) for path in editable):
                raise study.error(
                    "link",
                    f"{way.relative_to(links_from)} leads to your own copy of an editable file, "
                    "which would be measured in place of the edit. Install with `setup` instead",
                )

    def setup(place: Path) -> Finished:
        return shell.run(str(command.setup), place, command.setup_timeout)

    taken = {path.partition("/")[0] for path in (*fixed, *links)}
    unlinked = (name for name in _USUALLY_NEEDED if name not in taken and not command.setup)
    lacking = next((name for name in unlinked if (links_from / name).is_dir()), "")
    with closing(Workspaces(folder, fixed, links, setup if command.setup else None)) as workspaces:
        yield CommandTask(command, workspaces, shell, lacking)
