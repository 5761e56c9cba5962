"""What a peek showed, as a coder or a person is told it."""

from collections.abc import Callable
from dataclasses import dataclass

from loop.coders.brief import render
from loop.records import Evidence, Outcome, Shot
from loop.system.text import clip, printable

_NOTE_CHARS = 5000


@dataclass(frozen=True)
class Peek:
    text: str
    shots: tuple[Shot, ...] = ()  # which the text numbers from 1

    @classmethod
    def of(cls, outcome: Outcome, read_frame: Callable[[bytes], str], most: int = 20) -> "Peek":
        """Of more than `most` pictures, the last are kept."""
        evidence = outcome.evidence or Evidence()
        notes = [(title, clip(text, _NOTE_CHARS)) for title, text in evidence.notes]
        shots = evidence.shots[-most:]
        text = render("peek", outcome=outcome, notes=notes, shots=shots, read_frame=read_frame)
        return cls(printable(text), shots)
