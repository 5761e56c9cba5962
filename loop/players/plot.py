"""A sweep as one SVG file: a panel for each limit, on one scale."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from loop.players.sweep import SweepPoint
from loop.system.text import one_line

_AXES = {
    "light": "dimmest light seen",
    "reaction": "reaction, s",
    "lag": "touch lag, s",
    "jitter": "jitter of the lag, ± s",
    "repeat": "repeat tap, s",
}
_COLUMNS, _WIDTH, _HEIGHT, _HEAD = 3, 290, 220, 62
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 266, 10, 160  # of the marks, within a panel
_LABEL_ROOM = 30
_STYLE = """
text { font: 12px system-ui, sans-serif; fill: #444 } .title { font-size: 15px; font-weight: 600 }
line { stroke: #ddd } .held { stroke: #777; stroke-dasharray: 3 3 } polygon { fill: #2563eb22 }
polyline { fill: none; stroke: #2563eb; stroke-width: 2 } circle { fill: #2563eb }
.unfair { fill: #fff; stroke: #c2410c; stroke-width: 2.5 }
"""


def plot(title: str, sweep: Mapping[str, Sequence[SweepPoint]]) -> str:
    panels = {name: points for name, points in sweep.items() if points}
    ends = [0, *(each for points in panels.values() for p in points for each in p.quartiles)]
    low, high = min(ends), max(*ends, min(ends) + 1)
    width, rows = _WIDTH * max(2, min(_COLUMNS, len(panels))), -(-len(panels) // _COLUMNS)
    height = _HEAD + _HEIGHT * rows
    marks = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">',
        f"<title>{escape(one_line(title))}</title><style>{_STYLE}</style>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text class="title" x="16" y="24">{escape(one_line(title, 70))}</text>',
        '<text x="16" y="44">Band: the middle half of the games. Dashes: the held value. '
        "Ring: unfair deaths.</text>",
    ]
    for index, (name, points) in enumerate(panels.items()):
        row, column = divmod(index, _COLUMNS)
        marks.append(f'<g transform="translate({column * _WIDTH} {_HEAD + row * _HEIGHT})">')
        marks += [*_panel(name, points, low, high), "</g>"]
    return "\n".join([*marks, "</svg>\n"])


def _panel(name: str, points: Sequence[SweepPoint], low: float, high: float) -> Iterator[str]:
    first, span = points[0].value, points[-1].value - points[0].value

    def x(point: SweepPoint) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * ((point.value - first) / span if span else 0.5), 1)

    def y(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (score - low) / (high - low), 1)

    def line(quartile: int, step: int = 1) -> str:
        return " ".join(f"{x(p)},{y(p.quartiles[quartile])}" for p in points[::step])

    for level in low, (low + high) / 2, high:
        yield f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y(level)}" y2="{y(level)}"/>'
        yield f'<text x="{_LEFT - 8}" y="{y(level) + 4}" text-anchor="end">{level:g}</text>'
    yield f'<polygon points="{line(0)} {line(2, -1)}"/><polyline points="{line(1)}"/>'
    labelled = -_LABEL_ROOM * 1.0
    for point in points:
        at, median = x(point), point.quartiles[1]
        if point.is_held:
            yield f'<line class="held" x1="{at}" x2="{at}" y1="{_TOP}" y2="{_BOTTOM}"/>'
        kind = ' class="unfair"' * point.deaths.is_unfair
        tip = f"<title>{name} {point.value:g}: median {median:g}</title>"
        yield f'<circle{kind} cx="{at}" cy="{y(median)}" r="4">{tip}</circle>'
        if at - labelled >= _LABEL_ROOM:
            labelled = at
            yield f'<text x="{at}" y="{_BOTTOM + 18}" text-anchor="middle">{point.value:g}</text>'
    middle = (_LEFT + _RIGHT) // 2
    yield f'<text x="{middle}" y="{_BOTTOM + 38}" text-anchor="middle">{_AXES[name]}</text>'
