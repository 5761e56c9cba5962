"""What is measured. The driver knows a task only through `Task`."""

from typing import Protocol

from loop.records import Files, Outcome, Request


class Task(Protocol):
    def attempt(self, request: Request) -> Outcome:
        """Runs one version on one seed. It may be called from several threads at once."""

    def vet(self, files: Files) -> str:
        """Why this version is not worth running, or "" when it is."""

    def guard(self, files: Files) -> str:
        """Why this winner must not be kept, or "" when it may."""

    def describe(self) -> str:
        """How versions are measured, in Markdown, for the brief. It is the same all night."""
