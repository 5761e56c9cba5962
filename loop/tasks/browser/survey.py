"""Reads healthy rounds: which region moves, which numbers change, and what the replies hold."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from urllib.parse import urlsplit

import numpy as np

from loop.kit import pixels
from loop.kit.redaction import redact
from loop.kit.regions import Edges
from loop.kit.vision.ocr import Line, fold
from loop.records import SeenRound

Read = Callable[[bytes], Sequence[Line]]
# A name and its number, in JSON (also inside a string), a form or XML. It is JavaScript's too.
FIELD = r"""((?<![\w-])NAME(?:\\?["'])?\s*[:=]\s*(?:\\?["'])?)(-?\d+(?:\.\d+)?)(?![\w.:-])"""
_ANY_FIELD = re.compile(FIELD.replace("NAME", r"([A-Za-z_][\w-]{0,40})"))
_ID = re.compile(r"(?<=/)(\d+|(?=[^/]*\d)[\w-]{12,})(?=/|$)")
_FILE = re.compile(
    r"\.(png|jpe?g|webp|avif|gif|svg|mp[34]|ogg|wav|m4a|webm|woff2?|ttf|wasm|js|json|xml|fnt|atlas)$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d(?:[\d.,]*\d)?")
_TICKS = re.compile(r"\d:\d\d|\bfps|fps\b", re.IGNORECASE)  # a clock, or a frame rate
_LEAST_AREA = 0.02  # of the canvas. Less is a sparkle or a meter
_ALIKE = 0.5  # of the largest part
_OFTEN = 0.4  # of the rounds
_GAP = (7, 15)  # cells between the parts of one thing that moves, such as reels


def address_glob(url: str, secrets: Iterable[str]) -> str:
    """It holds no host, id or secret, so it fits other attempts and may be stored."""
    parts = urlsplit(url)
    path = _ID.sub("*", redact(parts.path, secrets).replace("<secret>", "*"))
    return f"{'ws' * parts.scheme.startswith('ws')}**{path}"


def is_a_file(url: str) -> bool:
    """Engines fetch their pictures, sounds and atlases as they would call a server."""
    return bool(_FILE.search(urlsplit(url).path))


def fields_in(text: str) -> dict[str, Decimal]:
    """A name that comes with several numbers is of a list's items, and is left out."""
    found: dict[str, set[Decimal]] = {}
    for _, name, number in _ANY_FIELD.findall(text):
        found.setdefault(name, set()).add(Decimal(number))
    return {name: values.pop() for name, values in found.items() if len(values) == 1}


def with_field(text: str, name: str, change: Callable[[Decimal], Decimal]) -> str:
    pattern = FIELD.replace("NAME", re.escape(name))
    return re.sub(pattern, lambda found: f"{found[1]}{change(Decimal(found[2])):f}", text)


def is_shown(value: Decimal, texts: Iterable[str]) -> bool:
    """With any separators, and whether the server or the screen counts in cents."""
    for number in (number for text in texts for number in _NUMBER.findall(text)):
        digits = Decimal(re.sub(r"\D", "", number))
        places = len(decimals[1]) if (decimals := re.search(r"[.,](\d\d?)$", number)) else 0
        if abs(value) in (digits, digits.scaleb(-places)):
            return True
    return False


def moving_region(rounds: Sequence[SeenRound]) -> Edges | None:
    """The largest part of the canvas that keeps moving while a round is played. A button that
    goes grey, or a message, changes only once."""
    films = [(played.before, *played.during) for played in rounds if played.during[1:]]
    changes = ([pixels.differing(*pair) for pair in pairwise(film)] for film in films)
    return _largest([np.sum(masks, axis=0) > 1 for masks in changes])


def changed_region(rounds: Sequence[SeenRound]) -> Edges | None:
    """The largest part that a round leaves looking different."""
    return _largest([pixels.differing(played.before, played.after) for played in rounds])


def _largest(changes: Sequence[pixels.Mask]) -> Edges | None:
    return largest_part(np.mean(changes, axis=0) >= _OFTEN) if changes else None


def largest_part(cells: pixels.Mask, least: float = _LEAST_AREA) -> Edges | None:
    """With the parts that lie near it or are like it."""
    from scipy import ndimage  # slow to import

    often = ndimage.binary_opening(cells, np.ones((2, 2)))
    padded = np.pad(often, [(gap, gap) for gap in _GAP])
    joined = ndimage.binary_closing(padded, np.ones(_GAP))[_GAP[0] : -_GAP[0], _GAP[1] : -_GAP[1]]
    labels, count = ndimage.label(joined)
    sizes = ndimage.sum_labels(often, labels, range(1, count + 1))
    if not count:
        return None
    # Symbols that stand far apart are parts of much the same size.
    chosen = np.flatnonzero(sizes >= _ALIKE * sizes.max())
    rows, columns = np.nonzero(often & np.isin(labels, chosen + 1))
    if len(rows) < least * often.size:
        return None
    # The ends are trimmed, so that a button which touches the reels does not stretch their box.
    (left, right), (top, bottom) = (np.percentile(at, [1, 99]) for at in (columns, rows))
    width, height = pixels.SIZE
    return rounded((left / width, top / height, (right + 1) / width, (bottom + 1) / height))


def changing_numbers(rounds: Sequence[SeenRound], read: Read, board: Edges | None) -> list[Edges]:
    """Where a number always stands once a round has settled, and is not always the same."""
    frames = [frame for played in rounds for frame in (played.before, played.after)]
    return [
        box
        for box, lines in places(frames, read, board, _NUMBER)
        if len(lines) >= 0.7 * len(frames)
        if len({tuple(_NUMBER.findall(line.text)) for line in lines}) > 1
    ]


def result_words(rounds: Sequence[SeenRound], read: Read, board: Edges | None) -> Edges | None:
    """Where the game says how a round went, in other words for other outcomes."""
    found = places([played.after for played in rounds], read, board, re.compile(r"[^\W\d]{3}"))
    told = (box for box, lines in found if len({words_of(line.text) for line in lines}) > 1)
    return max(told, key=area, default=None)


def words_of(text: str) -> str:
    return fold(re.sub(r"[\d\W]", "", text))


def text_in(region: Edges, lines: Sequence[Line]) -> str:
    return " ".join(line.text for line in lines if overlap(line.box, region) > 0.5)


def places(
    frames: Sequence[bytes], read: Read, board: Edges | None, wanted: re.Pattern[str]
) -> list[tuple[Edges, list[Line]]]:
    """Lines that stand in one place on several frames, with a box around them all. What ticks by
    itself says nothing of a round, and is left out."""
    groups: list[list[Line]] = []
    for line in (line for frame in frames for line in read(frame)):
        if wanted.search(line.text) and not (board and overlap(line.box, board) > 0.5):
            same = next((p for p in groups if overlap(line.box, p[0].box) > 0.5), None)
            if same is None:
                groups.append(same := [])
            same.append(line)
    return [
        (_around([line.box for line in lines]), lines)
        for lines in groups
        if sum(bool(_TICKS.search(line.text)) for line in lines) < len(lines) / 2
    ]


def _around(boxes: Sequence[Edges]) -> Edges:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    margin = (max(bottoms) - min(tops)) / 2  # for a number that grows by a digit
    return rounded(
        (min(lefts) - margin, min(tops) - 0.005, max(rights) + margin, max(bottoms) + 0.005)
    )


def rounded(region: Sequence[float]) -> Edges:
    left, top, right, bottom = (round(min(1.0, max(0.0, float(edge))), 2) for edge in region)
    return left, top, right, bottom


def inner(region: Edges, margin: float) -> Edges:
    """Without that share of it on each side."""
    left, top, right, bottom = region
    across, down = margin * (right - left), margin * (bottom - top)
    return rounded((left + across, top + down, right - across, bottom - down))


def as_code(region: Edges) -> str:
    return "({:g}, {:g}, {:g}, {:g})".format(*region)


def area(region: Edges) -> float:
    return max(0, region[2] - region[0]) * max(0, region[3] - region[1])


def overlap(a: Edges, b: Edges) -> float:
    """The share of the smaller that lies in the other."""
    common = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return area(common) / (min(area(a), area(b)) or 1)
