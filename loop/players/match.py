"""A turn game, a move at a time: observe, validate, act."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from loop.players.pictures import ReplayScreenshots
from loop.players.runtime import PageLost
from loop.players.session import FRAME_MS, AdapterInput, Session
from loop.players.trace import Tick, Trace
from loop.players.values import Decision, InvalidAnswer, Observation, Option
from loop.study.mistakes import reason
from loop.system.text import one_line

_ROUNDING = 0.005  # a gateway rounds each probability to two decimals
_ROUNDED_AWAY = 10  # so many zeros may stand for something; most are options left out


def validate(decision: Decision, observation: Observation) -> None:
    """Raises InvalidAnswer, which carries the decision's cost."""
    if fault := _fault(decision, [option.id for option in observation.options]):
        raise InvalidAnswer(one_line(fault, 300), decision.usd)


def _fault(decision: Decision, offered: list[str]) -> str:
    if not isinstance(decision.choice, str) or decision.choice not in offered:
        return f"{one_line(repr(decision.choice), 60)} was not offered, only {', '.join(offered)}"
    if decision.confidence is not None and not _is_a_share(decision.confidence):
        return f"the confidence is {decision.confidence!r}, and must be from 0 to 1"
    if (shares := decision.probabilities) is None:
        return ""
    if not isinstance(shares, Mapping):
        return "the probabilities must map each option's id to a number"
    for name, share in shares.items():
        if name not in offered:
            return f"there is a probability for {name!r}, which was not offered"
        if not _is_a_share(share):
            return f"the probability of {name!r} is {share!r}, and must be from 0 to 1"
    if missing := [name for name in offered if name not in shares]:
        return f"there is no probability for {missing[0]!r}"
    zeros = sum(share == 0 for share in shares.values())
    rounded = len(shares) - zeros + min(zeros, _ROUNDED_AWAY)
    if abs((total := math.fsum(shares.values())) - 1) > _ROUNDING * rounded + 0.01:
        return f"the probabilities add up to {total:.3g}, not 1"
    if shares[decision.choice] == 0:
        return f"{decision.choice!r} was chosen with a probability of 0"
    return ""


def _is_a_share(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1


_PACED_MS = 2 * FRAME_MS  # a watched game shows this much at a time


class Stale(Exception):
    """The board changed after it was observed. The move was not played: observe again."""


class _Reading(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Move(_Reading):
    id: str = Field(min_length=1)
    facts: dict[str, Any] = {}
    input: list[AdapterInput]


class _Position(_Reading):
    state: dict[str, Any]
    score: float
    over: str
    options: list[_Move]

    @field_validator("options")
    @classmethod
    def _distinct(cls, options: list[_Move]) -> list[_Move]:
        if len({option.id for option in options}) < len(options):
            [(name, _)] = Counter(option.id for option in options).most_common(1)
            raise ValueError(f'two options have the id "{name}"')
        return options


class _Opening(_Reading):
    rules: str
    start: list[AdapterInput]


_POSITION, _OPENING = TypeAdapter(_Position), TypeAdapter(_Opening)


class BaseMatch:
    """What a turn game and a frames game share: a trace, and the ways in which it ends."""

    def __init__(self, session: Session, **trace: Any) -> None:
        self.session, self._settings = session, session.game.settings
        self.trace = Trace(game=session.game.name, url=session.runtime.build, **trace)
        self._best, self._scored_at = float("-inf"), 0

    def finish(self, end: str, stuck: bool = False) -> None:
        self.trace.end, self.trace.stuck, self.trace.finished = end, stuck, True

    def _finish_if_stalled(self, score: float) -> bool:
        if score > self._best:
            self._best, self._scored_at = score, self.trace.length
        stall = self._settings.stall
        if not stall or self.trace.length - self._scored_at < stall:
            return False
        self.finish(f"stuck: {stall:,} ticks with no score", stuck=True)
        return True

    @contextmanager
    def _finishing_if_page_lost(self) -> Iterator[None]:
        try:
            yield
        except PageLost as error:
            self.finish(f"stuck: {error}", stuck=True)
        finally:
            self.trace.errors = list(self.session.errors)


class Match(BaseMatch):
    """Starts a game in the session. Until `trace.finished`, ask for `observation` and `play`."""

    def __init__(self, session: Session, seed: int, player: str) -> None:
        super().__init__(session, player=player, seed=seed)
        self._moves: dict[str, _Move] = {}
        self._rules, self._strays = "", 0
        self._screenshots = ReplayScreenshots(session, self.trace)
        with self._finishing_if_page_lost():
            session.reset(seed)
            opening = self._read(_OPENING, session.call("opening"))
            self._rules = " ".join(opening.rules.split())
            session.call("focus")
            session.send(opening.start)
            self._settle()

    @property
    def observation(self) -> Observation:
        """A copy, so that nothing a player does to it reaches the trace."""
        tick = self.trace.ticks[-1]
        state, facts = json.loads(json.dumps([tick.state, [o.facts for o in tick.options]]))
        return Observation(state, tuple(map(Option, self._moves, facts)), tick.score, self._rules)

    def play(
        self,
        decision: Decision,
        by: Literal["player", "baseline", "person"] = "player",
        latency_ms: float | None = None,
        invalid: str = "",
    ) -> None:
        """Raises InvalidAnswer or Stale, and then plays nothing. Its cost counts all the same."""
        self.trace.usd += decision.usd
        tick = self.trace.ticks[-1]
        validate(decision, Observation(tick.state, tick.options))
        shares, confidence = decision.probabilities, decision.confidence
        done = {
            "choice": decision.choice,
            "by": by,
            "invalid": invalid,
            "probabilities": shares and {name: float(p) for name, p in shares.items()},
            "confidence": None if confidence is None else float(confidence),
            "latency_ms": None if latency_ms is None else round(latency_ms, 1),
            "usd": float(decision.usd),
        }
        inputs = self._moves[decision.choice].input
        with self._finishing_if_page_lost():
            # A move with no input is checked as its time is stepped, which saves a round trip.
            if not inputs or self.session.call("isUnchanged"):
                self.trace.ticks[-1] = tick.model_copy(update=done)
                self.session.send(inputs)
                if self._settle(if_unchanged=not inputs):
                    return
                self.trace.ticks[-1] = tick
            self.look_again()
            raise Stale

    def option_for(self, key: str) -> str | None:
        """The option whose whole input is this key."""
        return next(
            (m.id for m in self._moves.values() if m.input == [AdapterInput(key=key)]), None
        )

    def look_again(self) -> None:
        """After something other than `play` has changed the board."""
        with self._finishing_if_page_lost():
            self._note(self.session.call("look"))

    def note_input(self, words: str) -> None:
        """A person's key or click, which is no option, has changed the board."""
        ticks = self.trace.ticks
        ticks[-1] = ticks[-1].model_copy(update={"choice": words, "by": "person"})
        self._strays += 1  # it may be only part of a move, so the cap leaves it out
        with self._finishing_if_page_lost():
            self._settle()

    def finish(self, end: str, stuck: bool = False) -> None:
        trace = self.trace
        if trace.ticks and (last := trace.ticks[-1]).choice is not None:
            trace.ticks.append(Tick(state=last.state, score=last.score, ms=self.session.ms))
        super().finish(end, stuck)

    def _settle(self, if_unchanged: bool = False) -> bool:
        """Steps until the game shows a new board and waits for a move. False if it may not."""
        session, left = self.session, self._settings.patience * 1000
        while left > 0:
            most = min(left, _PACED_MS) if session.paced else left
            with session.pacing():
                if not (stepped := session.call("settle", most, if_unchanged, not session.paced)):
                    return False
                session.ms += stepped["ms"]
            left, if_unchanged = left - stepped["ms"], False
            if stepped["position"]:
                self._note(stepped["position"])
                return True
        what = "the move changed nothing" if self.trace.ticks else "the game did not start"
        self.finish(f"stuck: {what} in {self._settings.patience:g} s", stuck=True)
        return True

    def _note(self, reading: object) -> None:
        position, ticks = self._read(_POSITION, reading), self.trace.ticks
        if ticks and ticks[-1].choice is None:
            ticks.pop()
        self._moves = {move.id: move for move in position.options}
        options = tuple(Option(move.id, move.facts) for move in position.options)
        ticks.append(
            Tick(state=position.state, score=position.score, ms=self.session.ms, options=options)
        )
        if position.over:
            self.finish(position.over)
        elif not options:
            self.finish("stuck: no move is offered, and the game is not over", stuck=True)
        elif self.trace.length - self._strays >= self._settings.ticks:
            self.finish(f"the cap of {self._settings.ticks:,} ticks")
        else:
            self._finish_if_stalled(position.score)
        self._screenshots.look()

    def _read(self, kind: TypeAdapter[Any], reading: object) -> Any:
        try:
            return kind.validate_python(reading)
        except ValidationError as errors:
            error = errors.errors()[0]
            name, *rest = error["loc"]
            place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in rest)
            words = {"missing": "is missing", "extra_forbidden": "is not a known field"}
            why = words.get(error["type"]) or f"is wrong: {reason(error)}"
            raise self.session.fault(f"{name}(){place} {why}") from None
