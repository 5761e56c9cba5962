"""What a worker needs to know of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loop.browser.site import Site
from loop.study.settings import Browser


@dataclass(frozen=True)
class Setup:
    browser: Browser
    site: Site
    secrets: Mapping[str, str] = field(repr=False)
    private: tuple[str, ...] = field(repr=False)  # those that are no default of program.md
    session: Mapping[str, Any] | None = field(default=None, repr=False)
    traces: Path | None = None

    def for_exploring(self) -> "Setup":
        """A probe presses at will, so it has no rounds to count and no money to check."""
        plain = {"rounds": 1, "meters": {}, "invariants": ()}
        return replace(self, browser=self.browser.model_copy(update=plain))
