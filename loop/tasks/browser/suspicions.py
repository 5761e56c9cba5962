"""Notices an input that once worked and then does nothing, which a coder would only code around."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from loop.kit import pixels
from loop.kit.game import Input
from loop.kit.vision.prompt import UNKNOWN

_PLAIN_CHANGE = 0.1  # more than most idle animation
_LEAST_WATCH = 1.0  # seconds
_AROUND = 0.03
_REMEMBERED = 200


@dataclass
class Reaction:
    """One input, and what followed it until the next."""

    action: Input
    frame: bytes  # the canvas before it
    state: str  # what vision called that, or ""
    sent: float
    watched: float = 0
    delay: float = 0  # until it showed an effect
    change: float = 0
    answered: bool = False  # the server was called, or the state changed

    @property
    def worked(self) -> bool:
        return self.answered or self.change > _PLAIN_CHANGE

    def saw(self, frame: bytes, now: float) -> None:
        self.change = max(self.change, pixels.difference(self.frame, frame))
        self.watched = now - self.sent
        self.note(False, now)

    def note(self, answered: bool, now: float) -> None:
        self.answered |= answered
        if self.worked and not self.delay:
            self.delay = now - self.sent

    def failed_where(self, earlier: "Reaction", watched: float) -> bool:
        """`watched` includes the tries that followed, for a test that presses again at once."""
        quiet = not self.answered and self.change <= max(0.01, earlier.change / 3)
        long_enough = watched >= max(_LEAST_WATCH, earlier.delay)
        return earlier.worked and quiet and long_enough and self._same_situation(earlier)

    def _same_situation(self, other: "Reaction") -> bool:
        if self.action != other.action:
            return False
        if {self.state, other.state} & {"", UNKNOWN}:
            # A key has no button to compare, so it needs a state with a name.
            same = bool(self.action.points) and pixels.difference(self.frame, other.frame) < 0.35
        else:
            same = self.state == other.state
        # A button that has gone grey is not in the same state, whatever vision calls the screen.
        return same and all(
            pixels.difference(self.frame, other.frame, _around(*point)) < 0.25
            for point in self.action.points
        )


def _around(x: float, y: float) -> tuple[float, float, float, float]:
    return max(0, x - _AROUND), max(0, y - _AROUND), min(1, x + _AROUND), min(1, y + _AROUND)


class Suspicions:
    """Remembers what has worked, by version and turn: a press may rest on those before it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worked: dict[tuple[str, int, Input, str], Reaction] = {}

    def of(self, version: str, reactions: Sequence[Reaction]) -> list[str]:
        with self._lock:
            known = [(key[1], r) for key, r in self._worked.items() if key[0] == version]
            for turn, reaction in enumerate(reactions):
                if reaction.worked:
                    self._worked[version, turn, reaction.action, reaction.state] = reaction
            for key in list(self._worked)[:-_REMEMBERED]:
                del self._worked[key]
        found = []
        for index, reaction in enumerate(reactions):
            watched = _watched(reactions[index:])
            # What a key does depends on much that no picture shows, such as a wall beside a piece.
            elsewhere = [r for turn, r in known if turn == index and reaction.action.points]
            for where, earlier in (("earlier", reactions[:index]), ("on another seed", elsewhere)):
                if any(reaction.failed_where(other, watched) for other in earlier):
                    named = reaction.state not in ("", UNKNOWN)
                    state = (
                        f"the state `{reaction.state}`" if named else "a screen that looks alike"
                    )
                    found.append(
                        f"{reaction.action.label} did nothing in {state}, where it worked {where}"
                    )
                    break
        return found


def _watched(reactions: Sequence[Reaction]) -> float:
    first = last = reactions[0]
    for later in reactions[1:]:
        if later.worked:
            break
        last = later
    return last.sent - first.sent + last.watched
