"""The `dock` check: a splash screen may clear within the grace, and then nothing may come over."""

import time
from collections.abc import Iterable

from playwright.sync_api import Page

from loop.playtest.dock import DockControl, find_controls
from loop.playtest.oracle import Place, Rules
from loop.playtest.values import Check
from loop.playtest.waiting import Waiting
from loop.system.text import counted

_NOTICEABLE = 2  # seconds


class DockWatch:
    def __init__(self, page: Page, dock: Place, rules: Rules, wait: Waiting) -> None:
        self._page, self._dock, self._rules, self._wait = page, dock, rules, wait
        self._controls: list[DockControl] = []
        self._trouble, self._was_covered = "", False
        self.gaps: list[str] = []

    def check(self, menu: DockControl | None = None) -> Check:
        """While the `menu` of modes is open, the dock may be absent or lie behind it."""
        rules, began = self._rules, time.monotonic()
        if self._wait.until(lambda: self._is_clear(menu), rules.grace):
            if self._was_covered and (waited := time.monotonic() - began) > _NOTICEABLE:
                self.gaps.append(f"the dock was covered for its first {waited:.0f} s")
            self._wait.until(lambda: not self._is_clear(menu), rules.watch)
        if not (self._trouble or menu):
            self._wait.until(self._is_in_sight, rules.grace)
        clear = f"{counted(len(self._controls), 'control')} stayed clear for {rules.watch:g} s"
        return Check("dock", not self._trouble, self._trouble or clear)

    def _is_clear(self, menu: DockControl | None) -> bool:
        self._controls = find_controls(self._page, self._dock, self._rules.board)
        self._trouble = _first(control.obstacle(menu) for control in self._controls)
        self._was_covered |= bool(self._trouble)
        if not (self._controls or menu):
            self._trouble = missing(self._dock, self._rules)
        return not self._trouble

    def _is_in_sight(self) -> bool:
        if self._is_clear(None):
            self._trouble = _first(control.veil() for control in self._controls)
        return not self._trouble


def missing(place: Place, rules: Rules) -> str:
    return f"no visible control matches `{place if isinstance(place, str) else rules.board}`"


def _first(troubles: Iterable[str]) -> str:
    return next(filter(None, troubles), "")
