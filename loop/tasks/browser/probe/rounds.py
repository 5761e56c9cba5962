"""Plays the round that a probe found again and again, to see what its meters do."""

from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.kit import pixels
from loop.records import SeenRound
from loop.tasks.browser.probe.navigator import Navigator, OutOfInputs, OutOfTime
from loop.tasks.browser.probe.screens import Move, Step
from loop.tasks.browser.setup import Setup

_POLL_MS, _POLLS, _STILL_POLLS, _AT_REST = 400, 40, 3, 0.03
_VISITS = 4


@dataclass
class PlayedRounds:
    rounds: list[SeenRound] = field(default_factory=list)
    in_a_row: int = 0  # the most that one visit played


@dataclass(frozen=True)
class RoundsJob:
    setup: Setup
    seed: int
    route: tuple[Move, ...]
    path: tuple[Step, ...]  # from the canvas to the screen that starts a round
    start: Step
    count: int
    seconds: float

    def __call__(self, host: WorkerContext) -> PlayedRounds:
        host.start_clock()
        played = PlayedRounds()
        roomy = self.setup.browser.model_copy(update={"max_inputs": 2 * self.count + 25})
        navigator = Navigator(host, replace(self.setup, browser=roomy), self.seed, self.seconds)
        navigator.route, navigator.stops_at_the_judge = self.route, False
        with closing(navigator), suppress(OutOfInputs, OutOfTime, Error, AssertionError):
            for _ in range(_VISITS):
                if len(played.rounds) < self.count:
                    self._visit(navigator, played)
                    navigator.seed += 1
        return played

    def _visit(self, navigator: Navigator, played: PlayedRounds) -> None:
        """Until the input does nothing, as on a bonus screen."""
        navigator.replay(self.path)
        navigator.wait_for(self.start.screen)
        at, (*silent, action) = navigator.settle(), self.start.actions
        for press in silent:
            navigator.act(press)
        for number in range(1, self.count - len(played.rounds) + 1):
            before = navigator.visit.game.look()
            if not navigator.response_to(action, at):
                return
            *during, after = _until_at_rest(navigator)
            played.rounds.append(SeenRound(number, before, tuple(during[:3]), after))
            played.in_a_row = max(played.in_a_row, number)


def _until_at_rest(navigator: Navigator) -> list[bytes]:
    game = navigator.visit.game
    frames = [game.look()]
    for _ in range(_POLLS):
        game.wait(_POLL_MS)
        frames.append(game.look())
        last = frames[-_STILL_POLLS:]
        if last[2:] and all(pixels.difference(last[0], frame) < _AT_REST for frame in last):
            break
    return frames
