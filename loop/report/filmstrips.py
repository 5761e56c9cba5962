"""The filmstrips of one failure and one pass, from the state folder."""

import base64
import io
from dataclasses import dataclass

from loop.kit import pixels
from loop.notebook.pictures import Pictures
from loop.records import Evidence, Mark, Outcome
from loop.referee.history import History

_LARGEST = (560, 560)


@dataclass(frozen=True)
class Cell:
    source: str
    caption: str
    answer: str = ""
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class ShownFilmstrip:
    number: int  # of the experiment whose version it shows
    outcome: Outcome
    cells: list[Cell]


def films(history: History, pictures: Pictures) -> list[ShownFilmstrip]:
    """The latest of each that a champion had. A clone has none."""
    found: dict[str, ShownFilmstrip] = {}
    for record in reversed([r for r in history.records if r.verdict in ("baseline", "keep")]):
        keys = [f"certificate-{c.number:04}" for c in reversed(history.certificates_of(record))]
        for key in (*keys, f"{record.number:04}"):
            for outcome in pictures.load_films(key):
                if outcome.status not in found:
                    cells = _cells(outcome.evidence or Evidence())
                    found[outcome.status] = ShownFilmstrip(record.number, outcome, cells)
    return [found[status] for status in ("fail", "pass") if status in found]


def _cells(seen: Evidence) -> list[Cell]:
    cells = [Cell(_source(s.frame), f"{s.seconds:.1f} s", s.answer, s.marks) for s in seen.stills]
    return cells + [Cell(_source(shot.image), shot.caption) for shot in seen.shots]


def _source(frame: bytes) -> str:
    image, smaller = pixels.picture(frame), io.BytesIO()
    image.thumbnail(_LARGEST)
    image.save(smaller, "JPEG", quality=72)
    return f"data:image/jpeg;base64,{base64.b64encode(smaller.getvalue()).decode()}"
