"""The user's conditions, checked in one visit."""

import re
from collections.abc import Sequence

from playwright.sync_api import Error, Page

from loop.kit.canvas import find_canvas
from loop.kit.judge import FrameReader, Judge
from loop.playtest.oracle import Invariant
from loop.playtest.values import Check
from loop.system.text import one_line

RAISED = "it raised"
_EVENTS = ("response", "websocket", "changes")  # these are counted up to the visit's end


class Invariants:
    """Make it before the page loads."""

    def __init__(
        self, page: Page, invariants: Sequence[Invariant], eyes: FrameReader, board: str
    ) -> None:
        self._invariants, self._eyes, self._page, self._board = invariants, eyes, page, board
        self._watch = Judge(page, invariants, eyes, board)
        self._watch.arm()
        self._checks = {
            each: Check(each.label, True, "`sees` is for the review's model", covered=False)
            for each in invariants
            if each.sees
        }

    def sample(self, screen: bytes, after_tap: bool) -> bool:
        """Whether all hold that must by now. Called again, it replaces what it last found."""
        fine = True
        for each in self._invariants:
            if each.sees or not self._is_due(each, after_tap):
                continue
            earlier = self._checks.get(each)
            if not (earlier and not earlier.ok and earlier.after_tap != after_tap):
                self._checks[each] = self._check(each, screen, after_tap)
                fine &= self._checks[each].ok
        return fine

    def before_tap(self) -> None:
        self._watch.learn_idle()

    def checks(self, invariants: Sequence[Invariant]) -> list[Check]:
        return [self._checks[each] for each in invariants]

    def _is_due(self, invariant: Invariant, after_tap: bool) -> bool:
        if invariant.after_tap or invariant.kind in _EVENTS:
            return after_tap
        return invariant.never or not after_tap

    def _check(self, invariant: Invariant, screen: bytes, after_tap: bool) -> Check:
        words = invariant.describe().replace("on the canvas", "on the screen")
        try:
            holds = self._holds(invariant, screen)
        except Error as error:
            reason = one_line(error.message.partition("\n")[0])
            return Check(invariant.label, False, f"{words}: {RAISED} {reason}", after_tap=after_tap)
        ok = holds != invariant.never
        detail = (
            f"{'true' if holds else 'not true'}{' after the tap' if after_tap else ''}: {words}"
        )
        return Check(invariant.label, ok, detail, after_tap=after_tap)

    def _holds(self, invariant: Invariant, screen: bytes) -> bool:
        if invariant.reads:
            return bool(re.search(invariant.reads, self._eyes.text(screen), re.IGNORECASE))
        if invariant.changes and (board := find_canvas(self._page, self._board)):
            self._watch.sample_changes(board.photograph())
        if invariant.kind in _EVENTS:
            return self._watch.holds(invariant)
        return self._watch.is_true_now(invariant)
