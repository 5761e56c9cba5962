"""A map of the canvas as a picture and in words."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from loop.kit import pixels
from loop.kit.regions import Edges
from loop.tasks.browser.probe.mapping import Map, Sheet, Spot
from loop.tasks.browser.probe.screens import idle_of

_PANEL = (800, 480)
_LEAST_WIDTH = 560
_MARGIN, _LINE = 16, 22
_MARK, _RED = (255, 0, 200), (220, 0, 0)
_KEY = "dots: no response    blue: moves by itself    red: keep_out"


def needs(spot: Spot) -> str:
    """The kind of input."""
    kind = f"{spot.action.key} key" if spot.action.key else spot.action.kind
    return kind + (" anywhere" if spot.anywhere else "") + (", twice" if spot.twice else "")


def effect(spot: Spot, sheet: int) -> str:
    response = spot.response
    parts = [f"changes {response.change:.0%} and {'keeps moving' if response.moving else 'stops'}"]
    parts += [f"settles after {spot.end.wait_ms / 1000:.1f} s"] if response.moving else []
    parts += [condition.describe() for condition in spot.heard[:3]]
    parts += ["meets the judge"] if spot.judged else []
    parts += (
        [] if spot.leads_to in (None, sheet) else [f"leads to screen {(spot.leads_to or 0) + 1}"]
    )
    return "; ".join(parts)


def numbered(found: Map) -> list[tuple[int, int, Spot]]:
    """Each spot's number, its sheet's index, and itself."""
    spots = [(index, spot) for index, sheet in enumerate(found.sheets) for spot in sheet.spots]
    return [(number, index, spot) for number, (index, spot) in enumerate(spots, 1)]


def describe(found: Map) -> list[str]:
    lines = []
    for index, sheet in enumerate(found.sheets):
        words = ", ".join(f'"{line.text}"' for line in sheet.screen.lines[:5]) or "no words"
        lines.append(f"{_title(index, sheet)}, with {words}:")
        lines += [
            f"  {number}. {needs(spot)}: {spot.action.code} {effect(spot, index)}"
            for number, place, spot in numbered(found)
            if place == index
        ]
        lines += [f"  {action.code} leaves the game" for action in sheet.exits]
        lines += ["  It goes on by itself, with no input"] if sheet.passes else []
        counts = {"No response": len(sheet.silent), "Not tried": sheet.untried}
        if rest := " ".join(f"{what}: {n} input(s)." for what, n in counts.items() if n):
            lines.append(f"  {rest}")
    return lines


def _title(index: int, sheet: Sheet) -> str:
    way = " and ".join(map(str, sheet.way))
    return f"Screen {index + 1}" + (f", after {way}" if way else "")


def draw(found: Map, keep_out: Sequence[Edges]) -> Image.Image:
    panels = [
        _panel(index, sheet, [(n, s) for n, at, s in numbered(found) if at == index], keep_out)
        for index, sheet in enumerate(found.sheets)
    ]
    size = max(p.width for p in panels), sum(p.height for p in panels) + _LINE + _MARGIN
    image, top = Image.new("RGB", size, "white"), 0
    for panel in panels:
        image.paste(panel, (0, top))
        top += panel.height
    ImageDraw.Draw(image).text((_MARGIN, top + 8), _KEY, "gray", ImageFont.load_default(14))
    return image


def _panel(
    index: int, sheet: Sheet, spots: Sequence[tuple[int, Spot]], keep_out: Sequence[Edges]
) -> Image.Image:
    frame = pixels.picture(sheet.screen.frame)
    frame.thumbnail(_PANEL)
    moving = Image.fromarray(idle_of(sheet.screen).moving.astype(np.uint8) * 90).resize(frame.size)
    frame.paste((0, 90, 255), mask=moving)
    _mark(frame, sheet, spots, keep_out)
    legend = [f"{number}. {needs(spot)}: {spot.action.code}" for number, spot in spots]
    legend = legend or ["Nothing responded" if sheet.silent else "Not probed"]
    top = _MARGIN + _LINE
    size = (
        max(frame.width, _LEAST_WIDTH) + 2 * _MARGIN,
        top + frame.height + _LINE * len(legend) + 8,
    )
    panel, font = Image.new("RGB", size, "white"), ImageFont.load_default(16)
    panel.paste(frame, (_MARGIN, top))
    pen = ImageDraw.Draw(panel)
    pen.text((_MARGIN, _MARGIN - 2), _title(index, sheet), "black", font)
    for row, line in enumerate(legend):
        pen.text((_MARGIN, top + frame.height + 6 + row * _LINE), line, "black", font)
    return panel


def _mark(
    frame: Image.Image, sheet: Sheet, spots: Sequence[tuple[int, Spot]], keep_out: Sequence[Edges]
) -> None:
    pen, font = ImageDraw.Draw(frame, "RGBA"), ImageFont.load_default(15)

    def at(x: float, y: float) -> tuple[float, float]:
        return x * frame.width, y * frame.height

    for region in keep_out:
        pen.rectangle((*at(*region[:2]), *at(*region[2:])), (*_RED, 90), _RED, 2)
    for action in sheet.silent:
        for point in action.points[:1]:
            pen.circle(at(*point), 3, "white", "black")
    for number, spot in spots:
        points = [at(*point) for point in spot.action.points]
        if spot.anywhere:
            pen.rectangle((0, 0, frame.width - 1, frame.height - 1), None, _MARK, 4)
        if len(points) > 1:
            pen.line(points, _MARK, 4)
        for x, y in points[:1]:
            pen.circle((x, y), 16, None, _MARK, 4)
            label = f"{number} {needs(spot)}"
            half = pen.textlength(label, font) / 2 + 4
            place = min(max(x, half), frame.width - half), y - 30 if y > 44 else y + 30
            pen.text(place, label, "white", font, "mm", stroke_width=3, stroke_fill=_MARK)
