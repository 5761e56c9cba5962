"""Plays seed after seed, and keeps each game however it ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from loop.errors import NightloopError
from loop.players.entrant import Entrant
from loop.players.folder import write_game
from loop.players.frames import FrameMatch
from loop.players.manifest import PlayableGame
from loop.players.match import Match
from loop.players.pictures import Photographer
from loop.players.results import GameResult
from loop.players.session import Session
from loop.players.stage import Stage
from loop.players.trace import Trace, read_trace, write_trace
from loop.players.turns import play_out, repeat
from loop.system.signals import uninterrupted
from loop.system.text import one_line

Listener = Callable[[GameResult], None]
_SAVE_SECONDS = 5  # so that a kill loses few of the moves that were paid for
_FRAMES_A_PICTURE = 6


def plan_of(game: PlayableGame, entrant: Entrant, seeds: range) -> dict[str, object]:
    """What must be the same for two commands' games to count as one series."""
    settings = game.settings
    caps = {"seconds": settings.seconds, **asdict(entrant.limits)}
    return {
        "game": game.name,
        "player": entrant.identity,
        "seed": seeds.start,
        "games": len(seeds),
        "stall": settings.stall,
        **(caps if entrant.bot else {"ticks": settings.ticks}),
    }


def play_seed(stage: Stage, entrant: Entrant, seed: int, folder: Path, kept: Listener) -> None:
    """A game that the folder holds stands if it ended, and goes on if it did not.

    Whatever pauses a game is raised after the game has been kept.
    """
    stem = folder / f"seed-{seed}"
    file = Path(f"{stem}.json")
    earlier = read_trace(file) if file.exists() else None
    if earlier and earlier.finished:
        return kept(write_game(earlier, stage.game, stem))

    def keep(trace: Trace) -> None:
        kept(write_game(trace, stage.game, stem))

    with closing(Session(stage)) as session:
        if entrant.bot:  # a seed repeats a bot's game, so one that was cut off starts again
            frames = FrameMatch(session, entrant.bot, seed, entrant.limits)
            with _keeping(frames.trace, keep):
                return _fly(frames)
        player, stand_in = entrant.player(seed), entrant.stand_in(seed)
        match = Match(session, seed, entrant.name)
        if earlier:
            repeat(match, earlier, player)
        book = _Book(match.trace, entrant, file)
        with _keeping(match.trace, keep):
            try:
                return play_out(match, player, stand_in, book.moved)
            finally:
                book.charge()


def _fly(match: FrameMatch) -> None:
    photographer = Photographer(match.session, match.trace, _FRAMES_A_PICTURE)
    while not match.trace.finished:
        if match.session.game.painter:
            match.advance()
        else:
            match.advance(photographer.gap)
            photographer.look()


class _Book:
    """A model's game costs all that was spent during it, and is saved as it goes."""

    def __init__(self, trace: Trace, entrant: Entrant, file: Path) -> None:
        self._trace, self._model, self._file = trace, entrant.model, file
        self._elsewhere = (entrant.model.spent if entrant.model else 0) - trace.usd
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
