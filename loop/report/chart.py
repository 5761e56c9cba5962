"""Where the chart's marks go, in percent of its box, so that its text keeps its size on a phone."""

import math
from dataclasses import dataclass

from loop.records import Record
from loop.referee.score import Score
from loop.run.summary import RunSummary

_Z = 1.96
_LARGEST = 1e300  # past it, the axis would overflow


@dataclass(frozen=True)
class Point:
    record: Record
    x: float
    y: float | None = None  # None when it has no score of its own
    low: float = 0
    high: float = 0


@dataclass(frozen=True)
class Chart:
    metric: str | None
    points: list[Point]
    steps: list[tuple[float, float, float, float]]  # the champion's line: x, y, x, y
    levels: list[tuple[float, str]]
    numbers: list[tuple[float, int]]
    goal: float | None


def wilson(passes: int, attempts: int) -> tuple[float, float]:
    middle = passes + _Z**2 / 2
    reach = _Z * math.sqrt(passes * (attempts - passes) / attempts + _Z**2 / 4)
    return (middle - reach) / (attempts + _Z**2), (middle + reach) / (attempts + _Z**2)


def chart(summary: RunSummary) -> Chart:
    records, command, goal = (
        summary.history.records,
        summary.settings.command,
        summary.settings.goal,
    )
    metric = command.metric if command else None
    measured = {r.number: found for r in records if (found := _measure(summary, r, bool(metric)))}
    target = (goal.value if metric else goal.pass_rate) if goal else None
    levels = [0, 0.25, 0.5, 0.75, 1]
    if metric:
        values = [value for three in measured.values() for value in three]
        levels = _round_levels([*values, *([] if target is None else [target])] or [0])

    def across(number: float) -> float:
        return round(100 * (number + 0.5) / len(records), 3)

    def down(value: float) -> float:
        return round(100 * (levels[-1] - value) / (levels[-1] - levels[0]), 3)

    points = [Point(r, across(r.number), *map(down, measured.get(r.number, ()))) for r in records]
    best = [
        (p.x, p.y) for p in points if p.y is not None and p.record.verdict in ("baseline", "keep")
    ]
    steps = []
    for (x, y), (next_x, next_y) in zip(best, [*best[1:], (100, math.nan)], strict=False):
        steps += [(x, y, next_x, y), *([] if math.isnan(next_y) else [(next_x, y, next_x, next_y)])]
    every = max(1, int(_round_step(len(records) / 9)))
    return Chart(
        metric,
        points,
        steps,
        [(down(level), f"{level:.6g}" if metric else f"{level:.0%}") for level in levels],
        [(across(number), number) for number in range(0, len(records), every)],
        None if target is None else down(target),
    )


def _measure(
    summary: RunSummary, record: Record, is_metric: bool
) -> tuple[float, float, float] | None:
    """The score, and its lower and upper end."""
    history = summary.history
    if record.number < history.start.number and is_metric:  # perhaps in another unit
        return None
    certified = (o for c in history.certificates_of(record) for o in c.outcomes)
    score = Score(history.honest(record, [*record.fair_outcomes, *certified]))
    if not is_metric:
        return (score.rate, *wilson(score.passes, score.attempts)) if score.attempts else None
    values = [o.value for o in score.outcomes if o.status == "pass" and o.value is not None]
    if score.value is None or max(map(abs, values)) > _LARGEST:
        return None
    return score.value, min(values), max(values)


def _round_step(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)


def _round_levels(values: list[float]) -> list[float]:
    low, high = min(values), max(values)
    step = _round_step(max(high / 5 - low / 5, abs(high) * 1e-5) or 1)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]
