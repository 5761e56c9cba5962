"""Reads the study's meters around each round, and holds them to its invariants."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal

from playwright.sync_api import Error

from . import pixels
from .canvas import Canvas
from .clock import Clock
from .invariants import MeterInvariant
from .numbers import BlankMeter
from .settings import SessionSettings
from .vision.meter_ocr import REST_SECONDS, MeterReader

_WRONG_POLL_MS = 1000
_LATE_SECONDS = 5  # that a meter which stands still is given to come right
LONGEST_SECONDS = 20  # and one that is still counting


@dataclass(frozen=True)
class Breach:
    words: str
    round: int
    before: bytes | None  # frames
    after: bytes | None


@dataclass(frozen=True)
class _Look:
    frame: bytes | None = None
    values: dict[str, Decimal] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # why, by meter
    blank: set[str] = field(default_factory=set)  # of those


class Meters:
    def __init__(
        self,
        settings: SessionSettings,
        reader: MeterReader,
        canvas: Callable[[], Canvas | None],
        clock: Clock,
    ) -> None:
        self._regions, self._mark = settings.meters, settings.decimal_mark
        self._invariants = [MeterInvariant(text, settings.meters) for text in settings.invariants]
        self._needed = {name for each in self._invariants for name in each.needed_before}
        self._reader, self._canvas, self._clock = reader, canvas, clock
        self._before: _Look | None = None
        self._blank_is_zero: set[str] = set()  # many games show no win until there is one
        self.breaches: list[Breach] = []
        self._settled: list[_Look] = []  # the one before the first round, and then after each

    @property
    def readings(self) -> list[dict[str, str]]:
        """Before the first round, and then after each. A meter that was not read is left out."""
        looks = self._settled or ([self._before] if self._before else [])
        return [{name: str(value) for name, value in look.values.items()} for look in looks]

    @property
    def lacks_a_start(self) -> bool:
        """An invariant needs a number from before the first round, and none has been read."""
        return bool(self._needed) and not (self._before or self._settled)

    def before_input(self) -> None:
        """A title screen has no meters, so it may take several inputs to get a full reading."""
        if self._regions and not (self._before and not self._before.unread):
            look = self._look()
            if self._needed <= look.values.keys() and look.values:
                look = self._at_rest(look, lambda _: True)
            # Failing a full one, the first that will do: `win` may be blank until there is one.
            will_do = look.values and self._needed <= look.values.keys()
            if not look.unread or (will_do and not self._before):
                self._before = look

    def settle(self, number: int) -> None:
        if not self._regions:
            return
        before = self._before or _Look()
        self._blank_is_zero |= before.blank if number == 1 else set()
        after = self._at_rest(self._look(), lambda look: not self._problems(before, look))
        problems = self._problems(before, after)
        if not (problems or self._needed <= before.values.keys()):
            names = " and ".join(sorted(self._needed))
            problems = [f"{names} could not be read before any input of the round"]
        self.breaches += [
            Breach(f"after round {number}, {words}", number, before.frame, after.frame)
            for words in problems
        ]
        self._settled += [after] if self._settled else [before, after]
        self._before = None if after.unread else after

    def _problems(self, before: _Look, now: _Look) -> list[str]:
        if now.unread:
            return [f"the {name} meter cannot be read: {why}" for name, why in now.unread.items()]
        due = (each for each in self._invariants if each.needed_before <= before.values.keys())
        return list(filter(None, (each.breach(before.values, now.values) for each in due)))

    def _at_rest(self, look: _Look, is_right: Callable[[_Look], bool]) -> _Look:
        began = changed = self._clock.now()
        with suppress(Error):  # the page has gone
            while True:
                is_waiting = self._clock.now() - changed > REST_SECONDS  # for it to come right
                self._clock.wait(_WRONG_POLL_MS if is_waiting else 1000 * REST_SECONDS + 1)
                looked, last, look = self._clock.now(), look, self._look()
                if look.values != last.values:
                    changed = self._clock.now()
                patience = REST_SECONDS if is_right(look) else _LATE_SECONDS
                if looked - changed >= patience or looked - began > LONGEST_SECONDS:
                    break
        return look

    def _look(self) -> _Look:
        frame = None
        with suppress(Error):
            frame = canvas.photograph() if (canvas := self._canvas()) else None
        if frame is None:
            return _Look(unread=dict.fromkeys(self._regions, "no canvas is shown"))
        look, image = _Look(frame), pixels.picture(frame)
        for name, region in self._regions.items():
            try:
                look.values[name] = self._reader.number(image, region, self._mark)
            except ValueError as error:
                if isinstance(error, BlankMeter) and name in self._blank_is_zero:
                    look.values[name] = Decimal(0)
                    continue
                look.unread[name] = str(error)
                look.blank.update([name] if isinstance(error, BlankMeter) else [])
        return look
