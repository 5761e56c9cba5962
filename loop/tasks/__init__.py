"""What is measured. The driver knows a task only through `Task`."""

from collections.abc import Sequence
from typing import Protocol

from loop.records import Files, Outcome, Request


class Task(Protocol):
    def attempt(self, request: Request) -> Outcome:
        """Runs one version on one seed. It may be called from several threads at once."""

    def outage_reason(self) -> str:
        """Why an attempt would be void now, or "". It first mends what it can."""

    def validate(self, files: Files, champion: Files) -> str:
        """Why this edit of the champion must not be run, or "" when it may."""

    def remark(self, files: Files, outcomes: Sequence[Outcome]) -> str:
        """A fault of this version that its score does not show, or ""."""

    def guard(self, files: Files) -> str:
        """Why this winner must not be kept, or "" when it may."""

    def describe(self) -> str:
        """How versions are measured, in Markdown, for the brief. It is the same all night."""
