"""Plays seed after seed, and keeps each game however it ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from loop.errors import NightloopError
from loop.players.folder import write_game
from loop.players.frames import FrameMatch
from loop.players.manifest import PlayableGame
from loop.players.match import Match
from loop.players.pictures import ReplayScreenshots
from loop.players.results import GameResult
from loop.players.runtime import GameRuntime
from loop.players.selection import ChosenPlayer
from loop.players.session import Session
from loop.players.trace import Trace, read_trace, write_trace
from loop.players.turns import play_out, repeat
from loop.system.signals import uninterrupted
from loop.system.text import one_line

Listener = Callable[[GameResult], None]
_SAVE_SECONDS = 5  # so that a kill loses few of the moves that were paid for
_FRAMES_A_PICTURE = 6


def plan_of(game: PlayableGame, chosen: ChosenPlayer, seeds: range) -> dict[str, object]:
    """What must be the same for two commands' games to count as one series."""
    settings = game.settings
    caps = {"seconds": settings.seconds, **asdict(chosen.limits)}
    return {
        "game": game.name,
        "player": chosen.identity,
        "seed": seeds.start,
        "games": len(seeds),
        "stall": settings.stall,
        **(caps if chosen.bot else {"ticks": settings.ticks}),
    }


def play_seed(
    runtime: GameRuntime, chosen: ChosenPlayer, seed: int, folder: Path, kept: Listener
) -> None:
    """A game that the folder holds stands if it ended, and goes on if it did not.

    Whatever pauses a game is raised after the game has been kept.
    """
    stem = folder / f"seed-{seed}"
    file = Path(f"{stem}.json")
    earlier = read_trace(file) if file.exists() else None
    if earlier and earlier.finished:
        return kept(write_game(earlier, runtime.game, stem))

    def keep(trace: Trace) -> None:
        kept(write_game(trace, runtime.game, stem))

    with closing(Session(runtime)) as session:
        if chosen.bot:  # a seed repeats a bot's game, so one that was cut off starts again
            frames = FrameMatch(session, chosen.bot, seed, chosen.limits)
            with _keeping(frames.trace, keep):
                return _play_frames(frames)
        player, stand_in = chosen.player(seed), chosen.stand_in(seed)
        match = Match(session, seed, chosen.name)
        if earlier:
            repeat(match, earlier, player)
        spend = _GameSpend(match.trace, chosen, file)
        with _keeping(match.trace, keep):
            try:
                return play_out(match, player, stand_in, spend.moved)
            finally:
                spend.charge()


def _play_frames(match: FrameMatch) -> None:
    screenshots = ReplayScreenshots(match.session, match.trace, _FRAMES_A_PICTURE)
    while not match.trace.finished:
        if match.session.game.painter:
            match.advance()
        else:
            match.advance(screenshots.gap)
            screenshots.look()


class _GameSpend:
    """A model's game costs all that was spent during it, and is saved as it goes."""

    def __init__(self, trace: Trace, chosen: ChosenPlayer, file: Path) -> None:
        self._trace, self._model, self._file = trace, chosen.model, file
        self._elsewhere = (chosen.model.spent if chosen.model else 0) - trace.usd
        self._saved = 0.0

    def charge(self) -> None:
        if self._model:
            self._trace.usd = self._model.spent - self._elsewhere

    def moved(self) -> None:
        if self._model and time.monotonic() - self._saved > _SAVE_SECONDS:
            self.charge()
            write_trace(self._trace, self._file)
            self._saved = time.monotonic()


@contextmanager
def _keeping(trace: Trace, keep: Callable[[Trace], None]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not trace.finished:
            trace.end = f"paused: {why_paused(error)}"
        raise
    finally:
        with uninterrupted():
            keep(trace)


def why_paused(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    return one_line(str(error) if isinstance(error, NightloopError) else repr(error), 1000)
