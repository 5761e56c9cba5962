"""The champion as it was certified, and what the game looked like then. Edits are held to both."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from loop.kit.regions import Edges
from loop.kit.vision.ocr import Line, find_phrase
from loop.kit.vision.prompt import UNKNOWN
from loop.records import Certificate, Evidence, Files, Outcome, Still
from loop.referee.score import Score
from loop.repair.pictures import Point
from loop.tasks.browser.survey import Read
from loop.tasks.browser.version import read_prompt


@dataclass(frozen=True)
class Certified:
    files: Files
    certificate: Certificate
    films: Sequence[Outcome]  # passes, with their stills
    read: Read

    @property
    def seeds(self) -> list[int]:
        """That it passed on: the filmed one first, and then one for each rare path."""
        filmed = (film.seed for film in self.films[:1])
        return list(dict.fromkeys([*filmed, *self.certificate.pinned.values()]))

    @property
    def was_flawless(self) -> bool:
        return Score(self.certificate.outcomes).rate == 1

    def is_a_new_state(self, answer: str) -> bool:
        return answer not in ("", UNKNOWN, *read_prompt(self.files).names)

    def frames_pressed_at(self, point: Point) -> list[bytes]:
        return [frame for film in self.films for frame in frames_pressed_at(film, point)]

    def showing(self, phrase: str) -> Iterator[tuple[bytes, Edges]]:
        """The healthy frames that have these words, and where."""
        for frame, lines in self._lines.items():
            if line := find_phrase(phrase, lines):
                yield frame, line.box

    def new_lines(self, frame: bytes) -> list[Line]:
        """Words that no healthy frame has, without the numbers beside them."""
        lines = (replace(line, text=_words(line.text)) for line in self.read(frame))
        return [line for line in lines if line.text and not any(self.showing(line.text))]

    @cached_property
    def _lines(self) -> dict[bytes, Sequence[Line]]:
        return {s.frame: self.read(s.frame) for film in self.films for s in stills_of(film)}


def stills_of(outcome: Outcome) -> tuple[Still, ...]:
    return (outcome.evidence or Evidence()).stills


def notes_of(outcome: Outcome, title: str) -> str:
    """The notes of its evidence whose titles begin so."""
    notes = (outcome.evidence or Evidence()).notes
    return "\n".join(text for name, text in notes if name.startswith(title))


def frames_pressed_at(outcome: Outcome, point: Point) -> list[bytes]:
    return [s.frame for s in stills_of(outcome) if any(point in mark.points for mark in s.marks)]


def _words(text: str) -> str:
    return max(re.split(r'\d[\d.,]*|"', text), key=len).strip(" :+-$€£")
