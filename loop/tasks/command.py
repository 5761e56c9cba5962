"""Any metric that a shell command can print, or its exit status alone."""

import json
import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from loop import reaper
from loop.files import copy_files, refuse_a_full_disk, write_files
from loop.processes import Finished, Shell
from loop.records import Evidence, Files, Outcome, Request
from loop.settings import Command
from loop.text import one_line, printable


class CommandTask:
    def __init__(self, command: Command, folder: Path, fixed: Sequence[str], shell: Shell) -> None:
        """`fixed` are the files of `folder` that every attempt gets beside the editable ones."""
        self._command, self._folder, self._fixed, self._shell = command, folder, fixed, shell

    def attempt(self, request: Request) -> Outcome:
        with self._scratch(request.files) as folder:
            started = time.monotonic()
            finished = self._run(self._command.run, folder, request.seed)
            seconds = round(time.monotonic() - started, 3)
        error, value = self._failure(finished), None
        if not error and self._command.metric:
            try:
                value = read_metric(finished.unscrubbed, self._command.metric)
            except ValueError as problem:
                error = self._shell.scrub(str(problem))
        if not error:
            return Outcome(request.seed, "pass", 1, "pass", value=value, seconds=seconds)
        refuse_a_full_disk()
        streams = ("Standard output", finished.stdout), ("Standard error", finished.stderr)
        evidence = Evidence(
            tuple((title, printable(text[-2000:])) for title, text in streams if text.strip())
        )
        return Outcome(request.seed, "fail", 0, "failed", error, seconds=seconds, evidence=evidence)

    def trouble(self) -> str:
        return ""

    def vet(self, files: Files, champion: Files) -> str:
        return ""

    def remark(self, files: Files, outcomes: Sequence[Outcome]) -> str:
        return ""

    def guard(self, files: Files) -> str:
        if not self._command.guard:
            return ""
        with self._scratch(files) as folder:
            error = self._failure(self._run(self._command.guard, folder, 0))
        if error:
            refuse_a_full_disk()
        return error and f"The guard `{self._command.guard}` failed: {error}"

    def describe(self) -> str:
        command = self._command
        lines = [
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

    @contextmanager
    def _scratch(self, files: Files) -> Iterator[Path]:
        with reaper.scratch() as name:
            # Copied before they are overwritten, so that a script stays executable.
            existing = [path for path in files if (self._folder / path).is_file()]
            copy_files(self._folder, [*self._fixed, *existing], Path(name))
            write_files(Path(name), files)
            yield Path(name)

    def _run(self, command: str, folder: Path, seed: int) -> Finished:
        return self._shell.run(command, folder, self._command.timeout, NIGHTLOOP_SEED=str(seed))

    def _failure(self, finished: Finished) -> str:
        if finished.overrun:
            return f"it {finished.overrun}"
        if finished.status == 0:
            return ""
        last = (finished.stderr.strip() or finished.stdout.strip()).rpartition("\n")[2]
        return f"exit status {finished.status}" + (f": {one_line(last)}" if last else "")


def read_metric(output: str, name: str) -> float:
    line = rf"^\ufeff?METRIC[ \t]++{re.escape(name)}[ \t]*+=[ \t]*+(\S*+)[ \t\r]*+$"
    found = re.findall(line, output, re.MULTILINE)
    if not found:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            found = [json.dumps(json.loads(output.strip().rpartition("\n")[2])[name])]
    if len(found) != 1:
        raise ValueError(f"expected one line `METRIC {name}=NUMBER`, and found {len(found)}")
    with suppress(ValueError):
        if math.isfinite(value := float(found[0])):
            return value
    raise ValueError(f"{name} is not a finite number: {one_line(found[0], 40)}")
