"""An attempt's filmstrip: the frames that vision was asked about, or that an input was aimed at."""

from dataclasses import replace

from loop.kit import pixels
from loop.kit.game import Input
from loop.records import Mark, Still

_MOST = 16
SAME_SCREEN = 0.02  # two frames that differ by less show one screen


class Filmstrip:
    def __init__(self) -> None:
        self._stills: list[Still] = []
        self._answers: dict[str, None] = {}

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(self._answers)

    def answered(self, seconds: float, frame: bytes, answer: str) -> None:
        self._answers[answer] = None
        # A long wait keeps its first look and its last.
        if [(s.answer, s.marks) for s in self._stills[-2:]] == [(answer, ())] * 2:
            self._stills.pop()
        self._add(Still(round(seconds, 2), frame, answer))

    def sent(self, seconds: float, frame: bytes, number: int, action: Input) -> None:
        if not self._stills or pixels.difference(self._stills[-1].frame, frame) > SAME_SCREEN:
            self._add(Still(round(seconds, 2), frame))
        last, mark = self._stills[-1], Mark(number, action.label, action.points)
        self._stills[-1] = replace(last, marks=(*last.marks, mark))

    def ending_with(self, seconds: float, frame: bytes) -> tuple[Still, ...]:
        is_new = frame and all(still.frame != frame for still in self._stills[-1:])
        return (*self._stills, *([Still(round(seconds, 2), frame)] if is_new else []))

    def _add(self, still: Still) -> None:
        self._stills.append(still)
        if len(self._stills) > _MOST:
            del self._stills[_MOST // 2]
