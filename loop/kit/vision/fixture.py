"""The `vision` fixture. Its docstrings are the coder's reference, so they are kept exact."""

import math
from collections.abc import Container, Sequence
from decimal import Decimal
from typing import Protocol

from .. import pixels
from ..game import Game, Observer
from ..numbers import BlankMeter, DecimalMark
from ..regions import WHOLE, edges
from .backlog import Backlog, Look
from .meter_ocr import REST_SECONDS, MeterReader
from .prompt import UNKNOWN, Prompt

_POLL_MS = 250
_COUNT_MS = 150
_EARLIER_MS = 200
_ANSWER_MS = 250  # about the least that one takes
_MOVING, _SPECKS = 0.05, 0.01  # of the picture
_AT_REST = 3  # answers
_LONGEST_GAP = 1.5  # seconds between two questions
_ROUNDING = 0.001  # seconds


class VisionBackend(Protocol):
    """A back end. It says which state, never where."""

    name: str

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        """`earlier` is the canvas about 200 ms before. Without it, motion is unknown."""

    def sees(self, frame: bytes, text: str) -> bool: ...


class VisionClient(Protocol):
    """What the fixture asks. In a run this is a client of the process that holds the keys."""

    def state(self, frame: bytes, earlier: bytes | None = None) -> str: ...

    def text(self, frame: bytes) -> str: ...

    def meter_text(self, picture: bytes) -> str: ...


class _Rest:
    """A screen that has been named alike again and again. Where waiting costs nothing, a change
    no larger than its own specks can be left to the last question."""

    def __init__(self) -> None:
        self._frame, self._state = b"", UNKNOWN
        self._changes: list[float] = []  # from that frame, to each one that was named since

    def note(self, frame: bytes, state: str) -> None:
        change = pixels.difference(self._frame or frame, frame)
        if state != self._state or change > _SPECKS or not self._frame:
            self._frame, self._state, self._changes, change = frame, state, [], 0
        self._changes.append(change)

    def still_shows(self, frame: bytes) -> bool:
        is_known = len(self._changes) >= _AT_REST and self._state != UNKNOWN
        return is_known and pixels.difference(self._frame, frame) <= max(self._changes)


class GameVision:
    def __init__(
        self,
        game: Game,
        eyes: VisionClient,
        states: Sequence[str],
        observer: Observer | None = None,
        motion: bool = False,
        decimal_mark: DecimalMark | None = None,
    ) -> None:
        self._game, self._eyes, self._states = game, eyes, states
        self._observer = observer or Observer()
        self._motion, self._clock = motion, game._clock
        self._backlog = Backlog(game, self._observer)
        self._meters, self._mark = MeterReader(lambda png: eyes.meter_text(png)), decimal_mark

    def state(self) -> str:
        """The state on the canvas now: a vision prompt heading in lower case, or "unknown"."""
        self._backlog.resume()
        earlier = self._look_and_wait()
        seen = self._name(look := self._backlog.add(self._game.look()), earlier)
        self._backlog.leave_at(look)
        return seen

    def wait_for(self, *states: str, timeout_ms: float = 10_000) -> str:
        """Looks until one of these states shows and returns it. Fails after `timeout_ms`."""
        wanted = {state.lower(): state for state in states}
        if not wanted or wanted.keys() - {*self._states, UNKNOWN}:
            raise ValueError(
                f"wait_for{states!r} needs headings of the vision prompt, which has: "
                f"{', '.join(self._states) or 'none'}"
            )
        self._backlog.resume()
        deadline = self._clock.now() + timeout_ms / 1000
        self._game.wait_for_canvas(timeout_ms)
        previous, asked, questions = self._look_and_wait(), -math.inf, 0
        rest = _Rest()
        while True:
            # Judged before the look, so that a slow answer cannot use up the last chance.
            late = self._clock.now() >= deadline - _ROUNDING
            frame = self._game.look()
            # Answers cost money or CPU, and most states worth waiting for are at rest.
            moving = previous is not None and pixels.difference(previous, frame) > _MOVING
            gap = _LONGEST_GAP if moving else _gap_at_rest(questions)
            if is_due := late or self._clock.now() - asked >= gap - _ROUNDING:
                asked, questions = self._clock.now(), questions + 1
            if is_due and (late or self._clock.runs_by_itself or not rest.still_shows(frame)):
                seen = self._name(look := self._backlog.add(frame), previous)
                if late and seen not in wanted:
                    look = self._earlier_look_at(wanted, deadline) or look
                if look.answer in wanted or late:
                    self._backlog.leave_at(look)
                if look.answer in wanted:
                    return wanted[look.answer]
                if late:
                    raise AssertionError(
                        f"waited {timeout_ms:g} ms for {' or '.join(states)}; the screen was {seen}"
                    )
                rest.note(frame, seen)
                if self._motion:
                    # The answer took time, and motion over a longer gap would look larger.
                    frame = self._game.look()
            previous = frame
            self._game.wait(self._pause(asked, _gap_at_rest(questions), deadline))

    def _earlier_look_at(self, wanted: Container[str], deadline: float) -> Look | None:
        """These come last, since most states stay, and each question would put the test behind."""
        for look in self._backlog.until(deadline):
            if look.answer is None:
                self._observer.saw(look.frame)  # so that the evidence shows which one was named
                self._name(look, None)
            if look.answer in wanted:
                return look
        return None

    def _pause(self, asked: float, gap: float, deadline: float) -> float:
        """Milliseconds to the next look that anything could come of."""
        if self._observer.needs_frames():
            return _POLL_MS
        # The look before a question's own shows whether the screen moves.
        lead = _POLL_MS if self._motion or gap < _LONGEST_GAP else 0
        return max(_POLL_MS, (min(asked + gap, deadline) - self._clock.now()) * 1000 - lead)

    def text(self, region: Sequence[float] = WHOLE) -> str:
        """The words and numbers in a region of the canvas, read by OCR."""
        part = pixels.crop(pixels.picture(self._game.look()), edges(region))
        return self._eyes.text(pixels.jpeg(part))

    def number(
        self,
        region: Sequence[float],
        decimal_mark: DecimalMark | None = None,
        timeout_ms: float = 10_000,
        blank: int | None = None,
    ) -> Decimal:
        """The one number in a region, once it has stopped counting. A label or a currency sign may
        be in the region too. Fails where it would have to guess, as for "1.000" with no
        `decimal_mark`. It compares exactly with the numbers of `replies`, but not with floats.
        `blank=0` is for a meter that shows no number until there is a win."""
        deadline = self._clock.now() + timeout_ms / 1000
        box, mark = edges(region), decimal_mark or self._mark
        last, since = None, 0.0
        while True:
            looked, frame = self._clock.now(), pixels.picture(self._game._look_for("number", box))
            try:
                value, problem = self._meters.number(frame, box, mark), "it was still counting"
            except ValueError as error:
                value, problem = None, str(error)
                if isinstance(error, BlankMeter) and blank is not None:
                    value = Decimal(blank)
            if value is not None and value == last:
                if looked - since >= REST_SECONDS:
                    self._observer.read_number(f"vision.number({list(region)}): {value}")
                    return value
            elif looked > deadline and (value is None or since):
                raise AssertionError(f"no number could be read in {list(region)}: {problem}")
            elif value is not None:
                since = looked
            last, rested = value, (self._clock.now() - since) * 1000
            self._game.wait(_COUNT_MS if value is None else REST_SECONDS * 1000 + 1 - rested)

    def _look_and_wait(self) -> bytes | None:
        if not self._motion:
            return None
        frame = self._game.look()
        self._game.wait(_EARLIER_MS)
        return frame

    def _name(self, look: Look, earlier: bytes | None) -> str:
        meanwhile: list[bytes] = []
        if self._motion:  # only the local reader takes two frames, and it is quick
            answer = self._eyes.state(look.frame, earlier)
        else:
            answer, meanwhile = self._backlog.looking_during(lambda: self._eyes.state(look.frame))
        look.answer = answer
        self._observer.answered(answer)
        for frame in meanwhile if self._observer.needs_frames() else ():
            self._observer.saw(frame)
        self._clock.spend(_ANSWER_MS)
        return answer


def _gap_at_rest(questions: int) -> float:
    return min(_LONGEST_GAP, 0.3 * questions)
