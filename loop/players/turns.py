"""Plays a turn game to its end, or until it must pause."""

import time
from collections.abc import Callable
from contextlib import suppress

from loop.errors import BadInput, NightloopError
from loop.players.match import Match, Stale
from loop.players.trace import Trace
from loop.players.values import Decision, InvalidAnswer, Player

_MOST_STALE = 5  # decisions in a row, on a board that keeps changing by itself


class Paused(NightloopError):
    """An answer could not be played, and nothing may stand in for it."""

    exit_status = 1


def play_out(
    match: Match, player: Player, stand_in: Player | None, moved: Callable[[], None] = lambda: None
) -> None:
    """`stand_in` moves in place of an invalid answer."""
    stale = 0
    while not match.trace.finished:
        try:
            _take_a_turn(match, player, stand_in)
            stale = 0
        except Stale:
            if (stale := stale + 1) == _MOST_STALE and not match.trace.finished:
                match.finish("stuck: the board keeps changing while its clock is held", stuck=True)
        moved()


def _take_a_turn(match: Match, player: Player, stand_in: Player | None) -> None:
    observation, began = match.observation, time.monotonic()
    answer: Decision | InvalidAnswer
    try:
        answer = player.choose(observation)
    except InvalidAnswer as error:
        answer = error
    play_answer(match, answer, (time.monotonic() - began) * 1000, stand_in)


def play_answer(
    match: Match, answer: Decision | InvalidAnswer, latency_ms: float, stand_in: Player | None
) -> None:
    """Raises Paused or Stale, and then plays nothing. The answer's cost counts once, regardless."""
    trace, spent = match.trace, match.trace.usd
    if isinstance(answer, Decision):
        try:
            return match.play(answer, latency_ms=latency_ms)
        except InvalidAnswer as error:
            answer = error
    where = f"on tick {trace.length} of seed {trace.seed}"
    try:
        if not stand_in:
            raise Paused(f"{trace.player} gave an invalid answer {where}: {answer}")
        decision = Decision(stand_in.choose(match.observation).choice, usd=answer.usd)
        return match.play(decision, "baseline", latency_ms, str(answer))
    except InvalidAnswer as error:
        raise Paused(f"the baseline could not stand in {where}: {error}") from None
    finally:
        trace.usd = spent + answer.usd


def repeat(match: Match, earlier: Trace, player: Player) -> None:
    """Plays a paused game's moves again, and checks that they lead to the same boards."""
    for number, tick in enumerate(earlier.ticks):
        if match.trace.finished or match.trace.ticks[-1].state != tick.state:
            raise BadInput(
                f"seed {earlier.seed} cannot be resumed: tick {number} is not as it was. The game "
                "has changed, or its seed does not repeat it. Play again without --resume"
            )
        if tick.choice is not None:
            if not player.provider:
                _remind(player, match)
            try:
                match.play(Decision(tick.choice))
            except (InvalidAnswer, Stale) as error:
                raise BadInput(
                    f"seed {earlier.seed} cannot be resumed: tick {number} does not take its move "
                    f"({str(error) or 'the board changed'}). Play again without --resume"
                ) from None
            match.trace.ticks[number] = tick.model_copy(
                update={"picture": match.trace.ticks[number].picture}
            )
    match.trace.usd = earlier.usd


def _remind(player: Player, match: Match) -> None:
    """A player that costs nothing gets its memory and its random numbers back."""
    with suppress(InvalidAnswer):
        player.choose(match.observation)
