"""Tells a round from a one-time step by what each repeat does, and plays a round many times."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.kit import pixels
from loop.kit.conditions import Condition
from loop.kit.idle import grown
from loop.tasks.browser.probe.navigator import Navigator, OutOfInputs, OutOfTime
from loop.tasks.browser.probe.screens import Action, Move, Screen, Step
from loop.tasks.browser.probe.watching import REST_SECONDS, NeedsAnotherClock, Response, Watcher
from loop.tasks.browser.setup import Setup

_PAUSE_MS = 2500  # that a game is given to take input again, after its picture has come to rest
_RESULT_SECONDS = 3.5  # that a result may stand before the game clears it
_BATCH, _VISITS = 6, 3
_SEEN = 0.01  # of the canvas. A reply with less to show for it may be a click that is logged


@dataclass(frozen=True)
class Round:
    """An action that the game answers, and the way to it."""

    opening: tuple[Step, ...]
    screen: Screen  # on which it begins
    actions: tuple[Action, ...]  # in turn, one a round
    played: tuple[Response, ...]
    end: Screen | None = None  # of a game that runs to its end, and was not seen to begin again
    pause_ms: int = 0
    heard_before: frozenset[Condition] = frozenset()  # in the opening
    opening_inputs: int = 0  # as a visit counts them

    @property
    def is_full(self) -> bool:
        return plays_out(self.played)

    @property
    def stays(self) -> bool:
        """Unlike a shot, its change is still there for a slow look."""
        usual = usual_cells(self.played)
        return all((pixels.differing(r.before, r.after) & usual).sum() > 3 for r in self.played)

    @property
    def replies(self) -> list[Condition]:
        """Those of every round. The last ends it, so it comes first."""
        heard = reversed(self.played[0].heard)
        return [reply for reply in heard if all(reply in one.heard for one in self.played)]


def plays_out(responses: Sequence[Response]) -> bool:
    """Motion that lasts and then stops, or a reply that shows. Anything less is only a move."""
    full = [r.rest and (r.lasts or r.heard) and r.cells.mean() > _SEEN for r in responses]
    return sum(map(bool, full)) > len(full) / 2


def usual_cells(responses: Sequence[Response]) -> pixels.Mask:
    """Those that most rounds change, or that every move does."""
    share = np.mean([grown(response.cells, 1) for response in responses], axis=0)
    return np.asarray(share > 0.5 if plays_out(responses) else share == 1)


def repeats(responses: Sequence[Response]) -> int:
    """How many of the last responses are one thing happening again. Any before them were steps."""
    if len(responses) < 2 or not (usual := usual_cells(last := responses[-2:])).any():
        return 0
    elsewhere, count = ~grown(usual, 3), 0
    for response in reversed(responses):
        others = (other.before for other in last if other is not response)
        apart = min((pixels.differing(response.before, f) & elsewhere).mean() for f in others)
        if plays_out(last):
            covers = (grown(response.cells, 2) & usual).sum() > usual.sum() / 2
            is_like = covers and plays_out([response])
        else:
            is_small = response.cells.sum() < 8 * max(other.cells.sum() for other in last)
            is_like = is_small and usual_cells(responses[-count - 1 :]).any()
        if not is_like or apart > 0.12:
            break
        count += 1
    return 0 if count < 2 or _is_a_switch(responses[-count:]) else count


def _is_a_switch(responses: Sequence[Response]) -> bool:
    """The second press undoes the first, as with sound, a pause or a dialog."""
    first, second = responses[-2:]
    if first.action != second.action:
        return False
    usual = usual_cells(responses)
    there, back = ((pixels.differing(first.before, r.after) & usual).sum() for r in (first, second))
    return bool(there > usual.sum() / 20 and back < there / 5)


def play(navigator: Navigator, found: Round) -> Round:
    """From a fresh load, until the game does not answer."""
    watcher, played, pause_ms = Watcher(navigator), list[Response](), found.pause_ms
    try:
        is_there = watcher.enter(found.opening, found.screen)
    except OutOfTime:
        is_there = False
    if not is_there:
        return replace(found, played=())
    opening, inputs = found.opening, navigator.visit.inputs.count
    heard = frozenset(navigator.heard_since_the_first_input)
    calm = _RESULT_SECONDS if found.is_full else REST_SECONDS
    with suppress(OutOfInputs, OutOfTime):
        for action in islice(cycle(found.actions), _BATCH if found.is_full else 4):
            if not (response := watcher.response_to(action, found.screen, True, calm)):
                watcher.pause(_PAUSE_MS)
                if not (response := watcher.response_to(action, found.screen, True, calm)):
                    break
                if played:
                    pause_ms = 2 * _PAUSE_MS
                else:  # the game spends its first press on taking focus
                    opening, inputs = (*opening, Step(found.screen, (action,))), inputs + 1
            if found.is_full and not (response.rest and response.cells.mean() > _SEEN):
                break
            played.append(response)
    return Round(opening, found.screen, found.actions, tuple(played), None, pause_ms, heard, inputs)


@dataclass(frozen=True)
class RoundsJob:
    """More of a round, on other seeds, to see what its meters do."""

    setup: Setup
    seed: int
    route: tuple[Move, ...]
    found: Round
    is_virtual: bool
    seconds: float

    def __call__(self, host: WorkerContext) -> list[Response]:
        host.start_clock()
        played: list[Response] = []
        navigator = Navigator(host, self.setup.for_scouting(), self.seed, self.seconds)
        navigator.route, navigator.is_virtual = self.route, self.is_virtual
        with closing(navigator), suppress(OutOfTime, NeedsAnotherClock, Error, AssertionError):
            for _ in range(_VISITS):
                if len(played) < _BATCH:
                    played += play(navigator, self.found).played
                    navigator.seed += 1
        return played
