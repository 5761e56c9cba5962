"""Whatever proposes the next edit. The engine knows a coder only through `Coder`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from loop.notebook.notebook import Notebook
from loop.records import Outcome, Probed, Proposal
from loop.study.program import Study


@dataclass(frozen=True)
class CoderContext:
    """All that a coder may know. It reads the notebook and never writes it."""

    study: Study
    notebook: Notebook
    task: str  # how versions are measured
    read_frame: Callable[[bytes], str] = lambda frame: ""
    probed: Callable[[], Probed | None] = lambda: None
    # Runs an edit once, with no verdict, or says why it cannot. None where there is nothing to see.
    peek: Callable[[Proposal], Outcome | str] | None = None


class Coder(Protocol):
    name: str

    def propose(self, context: CoderContext) -> Proposal | None:
        """The next edit to the champion, or None when there is nothing left to try."""
