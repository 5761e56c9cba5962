"""What a worker needs to know of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loop.browser.site import Site
from loop.kit.access import Access
from loop.kit.conditions import Condition
from loop.study.settings import Browser


@dataclass(frozen=True)
class Setup:
    browser: Browser
    site: Site
    secrets: Mapping[str, str] = field(repr=False)
    private: tuple[str, ...] = field(repr=False)  # those that are no default of program.md
    session: Mapping[str, Any] | None = field(default=None, repr=False)
    traces: Path | None = None
    varies: bool = False  # some seeds meet a harmless change

    @property
    def access(self) -> Access:
        return self.site.access or Access()

    def without_meters(self) -> "Setup":
        """A search presses at will, so it has no money to check."""
        return self._with(meters={}, invariants=())

    def for_one_round(self) -> "Setup":
        return self._with(rounds=1)

    def for_scouting(self) -> "Setup":
        """With a judge that is never met, and costs nothing to watch."""
        judge = (Condition(response="none:"),)
        return self._with(judge=judge, milestones=(), rounds=1, opening_inputs=0, max_inputs=1000)

    def _with(self, **settings: object) -> "Setup":
        return replace(self, browser=self.browser.model_copy(update=settings))
