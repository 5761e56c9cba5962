"""The report's filmstrips, from the pictures in a run's state folder."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

from loop.kit import pixels
from loop.notebook.pictures import Pictures
from loop.records import Evidence, Mark, Outcome
from loop.referee.game_bugs import GameBug
from loop.referee.history import History

_LARGEST = (960, 960)


@dataclass(frozen=True)
class Cell:
    source: str
    shape: float  # its width over its height
    caption: str
    answer: str
    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class ShownFilmstrip:
    number: int  # of the experiment whose version it shows
    outcome: Outcome
    cells: list[Cell]


def of_the_champions(history: History, pictures: Pictures) -> list[ShownFilmstrip]:
    """The latest of each that a champion had. A clone has none."""
    found: dict[str, ShownFilmstrip] = {}
    for record in reversed([r for r in history.records if r.verdict in ("baseline", "keep")]):
        for outcome in pictures.films_of(history, record):
            if outcome.status not in found:
                cells = _cells(outcome.evidence or Evidence())
                found[outcome.status] = ShownFilmstrip(record.number, outcome, cells)
    return [found[status] for status in ("pass", "fail") if status in found]


def of_bugs(bugs: Sequence[GameBug], pictures: Pictures) -> list[tuple[GameBug, list[Cell]]]:
    frames = (
        (bug, zip(pictures.bug_frames(bug), ("earlier", "later"), strict=False)) for bug in bugs
    )
    return [(bug, [_cell(f.read_bytes(), when) for f, when in files]) for bug, files in frames]


def of_survivors(history: History, pictures: Pictures) -> dict[str, list[Cell]]:
    """By the id of a mutant that the champion passed on."""
    shown = pictures.load_survivors(f"{history.champion.number:04}")
    return {name: _cells(Evidence(shots=shots)) for name, shots in shown.items()}


def _cells(seen: Evidence) -> list[Cell]:
    cells = [_cell(s.frame, f"{s.seconds:.1f} s", s.answer, s.marks) for s in seen.stills]
    return cells + [_cell(shot.image, shot.caption) for shot in seen.shots]


def _cell(frame: bytes, caption: str, answer: str = "", marks: tuple[Mark, ...] = ()) -> Cell:
    image, smaller = pixels.picture(frame), io.BytesIO()
    image.thumbnail(_LARGEST)
    image.save(smaller, "JPEG", quality=72)
    source = f"data:image/jpeg;base64,{base64.b64encode(smaller.getvalue()).decode()}"
    return Cell(source, round(image.width / image.height, 3), caption, answer, marks)
