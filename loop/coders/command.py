"""Any program as the coder, such as an agent's command line."""

import os
import re
import time
from pathlib import Path

from loop.coders import CoderContext
from loop.coders.agents import service_failure
from loop.coders.brief import render, write_brief
from loop.coders.draft import WatchedDraft, fixed_files_shown
from loop.errors import EnvironmentFailure, Outage
from loop.models.trial import COLOUR, INTRODUCTION, TrialResult
from loop.records import Proposal
from loop.study.settings import Backend
from loop.system import reaper
from loop.system.confinement import Confinement
from loop.system.copies import Copies
from loop.system.files import read_files, write_files
from loop.system.processes import Finished, Shell
from loop.system.text import one_line

_SECONDS = 1800
_CANNOT_RUN = (126, 127)  # the shell's statuses for a command that is not executable or not found
_FAILURES_IN_A_ROW = 3
_SUMMARY = re.compile(r"^[*#\s]{0,4}Summary:\**", re.MULTILINE)
_TRIAL_SECONDS = 300
_REFUSED = re.compile("permission denied|not permitted|EACCES|EPERM", re.IGNORECASE)
_CONFINED = (
    "With `confine`, it cannot write in the repository, or make a file in a folder above that."
)


class CommandCoder:
    def __init__(self, backend: Backend, shell: Shell, confinement: Confinement | None) -> None:
        self.name = shell.scrub(str(backend))
        self._command, self._seconds = backend.model, backend.timeout or _SECONDS
        self._shell, self._confinement, self._failures = shell, confinement, 0
        self._copies: Copies | None = None

    def close(self) -> None:
        if self._copies:
            self._copies.close()

    def propose(self, context: CoderContext) -> Proposal:
        notebook = context.notebook
        copies = self._copies = self._copies or Copies(notebook.folder, fixed_files_shown(context))
        with copies.of(notebook.champion) as copy:
            draft = WatchedDraft(copy, copies.edited, notebook)
            answering = render(
                "answer-folder",
                folder="the current folder",
                by_hand="",
                is_browser=context.study.settings.browser,
            )
            brief = write_brief(context, answering, draft.attached.relative_to(draft.folder))
            draft.attach(brief)
            finished = self._run(draft.folder, self._seconds, brief.text)
            # Some agents print all that they say along the way.
            summary, _, why = _SUMMARY.split(finished.stdout)[-1].strip().partition("\n")
            if finished.status == 0:
                self._failures = 0
                return draft.proposal(summary, why)
        problem = self._problem(finished)
        self._failures += 1
        if self._failures > _FAILURES_IN_A_ROW:
            raise EnvironmentFailure(f"`{self._command}` cannot go on. {problem}")
        return Proposal("No usable edit", problem=problem)

    def trial(self) -> TrialResult:
        """A tiny turn, in a folder that holds nothing of the study."""
        task = f'In the current folder, replace the word "unknown" in colour.txt with "{COLOUR}".'
        with reaper.scratch() as name:
            write_files(folder := Path(name), {"colour.txt": b"unknown\n"})
            began = time.monotonic()
            seconds = min(self._seconds, _TRIAL_SECONDS)
            finished = self._run(folder, seconds, f"{INTRODUCTION} {task}\n")
            took, edited = time.monotonic() - began, read_files(folder, ["colour.txt"])
        if finished.status != 0:
            return TrialResult(took, f"failed. {self._problem(finished)}")
        if COLOUR.encode() not in edited.get("colour.txt", b""):
            said = one_line(finished.stdout[-300:], 300)
            return TrialResult(took, f"did not make the edit. It said: {said or 'nothing'}")
        return TrialResult(took)

    def _run(self, folder: Path, seconds: float, brief: str) -> Finished:
        if not self._confinement:
            return self._shell.run(self._command, folder, seconds, brief)
        with reaper.scratch() as temporary:
            shell = self._shell.confined(self._confinement.writing(folder, Path(temporary)))
            return shell.run(self._command, folder, seconds, brief, TMPDIR=temporary)

    def _problem(self, finished: Finished) -> str:
        """Why the turn failed. It raises when the fault is not the turn's own."""
        ending = finished.overrun or f"exited with status {finished.status}"
        # An agent may warn on one stream and fail on the other.
        ends = (one_line(text.strip()[-400:], 400) for text in (finished.stdout, finished.stderr))
        said = " ".join(filter(None, ends))
        problem = f"The coder command {ending}. {said}".strip()
        if self._confinement and _REFUSED.search(said):
            problem += f" {_CONFINED}"
        if finished.status and (failure := service_failure(said, problem)):
            raise failure
        if finished.status == os.EX_TEMPFAIL:
            raise Outage(problem)
        if finished.status in _CANNOT_RUN:
            raise EnvironmentFailure(f"`{self._command}` cannot go on. {problem}")
        return problem
