"""Any program as the coder, such as an agent's command line."""

import os
import re

from loop.coders import CoderContext
from loop.coders.brief import render, write_brief
from loop.coders.draft import WatchedDraft, fixed_files_shown
from loop.errors import EnvironmentFailure, Outage
from loop.records import Proposal
from loop.study.settings import Backend
from loop.system.copies import Copies
from loop.system.processes import Shell
from loop.system.text import one_line

_SECONDS = 1800
_CANNOT_RUN = (126, 127)  # the shell's statuses for a command that is not executable or not found
_FAILURES_IN_A_ROW = 3
# An agent says only in words why its own model failed.
_NO_CREDIT = re.compile(
    r"credit balance is too low|insufficient_quota|billing_error", re.IGNORECASE
)
_DOWN = re.compile(
    r"\b(overloaded(_error)?|rate_limit_(error|exceeded)|rate limit (reached|exceeded)"
    r"|too many requests|service unavailable|(API Error|status|HTTP)\W{1,3}(429|5\d\d))\b",
    re.IGNORECASE,
)


class CommandCoder:
    def __init__(self, backend: Backend, shell: Shell) -> None:
        self.name = shell.scrub(str(backend))
        self._command, self._seconds = backend.model, backend.timeout or _SECONDS
        self._shell, self._failures = shell, 0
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
            finished = self._shell.run(self._command, draft.folder, self._seconds, brief.text)
            summary, _, why = finished.stdout.strip().partition("\n")
            if finished.status == 0:
                self._failures = 0
                return draft.proposal(summary, why)
        ending = finished.overrun or f"exited with status {finished.status}"
        said = one_line((finished.stderr.strip() or finished.stdout)[-300:], 300)
        problem = f"The coder command {ending}. {said}".strip()
        if finished.status and _NO_CREDIT.search(said):
            raise EnvironmentFailure(problem)
        if finished.status == os.EX_TEMPFAIL or (finished.status and _DOWN.search(said)):
            raise Outage(problem)
        self._failures += 1
        if finished.status in _CANNOT_RUN or self._failures > _FAILURES_IN_A_ROW:
            raise EnvironmentFailure(f"`{self._command}` cannot go on. {problem}")
        return Proposal("No usable edit", problem=problem)
