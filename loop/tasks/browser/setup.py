"""What a worker needs to know of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
