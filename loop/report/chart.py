"""Where the charts' marks go, in percent of a box, so that their text keeps its size on a phone."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from loop.records import Record
from loop.referee.catches import Catches
from loop.referee.history import History
from loop.referee.score import PASS, Score, height
from loop.referee.wording import plain
from loop.run.summary import RunSummary
from loop.study.settings import Command

_Z = 1.96
_LARGEST = 1e300  # past it, the axis would overflow
_SHARES = {level: f"{level:.0%}" for level in (0, 0.25, 0.5, 0.75, 1)}

Reading = tuple[float, float, float]  # a score, and its lower and upper end


@dataclass(frozen=True)
class Point:
    record: Record
    x: float
    y: float | None = None  # None when it has no score of its own
    low: float = 0
    high: float = 0


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    note: str
    points: list[Point]
    steps: list[tuple[float, float, float, float]]  # the champion's line: x, y, x, y
    levels: list[tuple[float, str]]
    numbers: list[tuple[float, int]]
    goal: float | None


def wilson(passes: int, attempts: int) -> tuple[float, float]:
    middle = passes + _Z**2 / 2
    reach = _Z * math.sqrt(passes * (attempts - passes) / attempts + _Z**2 / 4)
    return (middle - reach) / (attempts + _Z**2), (middle + reach) / (attempts + _Z**2)


def charts(summary: RunSummary) -> list[Chart]:
    history, settings, goal = summary.history, summary.settings, summary.settings.goal
    scores = {r.number: score for r in history.records if (score := _score(history, r)).attempts}
    # Before the task changed, the unit or the ladder may have been another.
    comparable = {number: s for number, s in scores.items() if number >= history.start.number}
    if settings.command and settings.command.metric:
        return [_metric(history, comparable, settings.command, goal.value if goal else None)]
    found = (
        _ladder(history, comparable) if settings.browser else None,
        _pass_rate(history, scores, goal.pass_rate if goal else None),
        _catch_rate(history, settings.catch_goal),
    )
    return [chart for chart in found if chart]


def _score(history: History, record: Record) -> Score:
    if record is history.champion:
        return Score(history.champion_outcomes)
    certified = (o for c in history.certificates_of(record) for o in c.outcomes)
    return Score(history.honest(record, [*record.fair_outcomes, *certified]))


def _metric(
    history: History, scores: Mapping[int, Score], command: Command, goal: float | None
) -> Chart:
    readings = {}
    for number, score in scores.items():
        values = [o.value for o in score.outcomes if o.status == "pass" and o.value is not None]
        if score.value is not None and max(map(abs, values)) <= _LARGEST:
            readings[number] = score.value, min(values), max(values)
    ends = [end for three in readings.values() for end in three] + ([] if goal is None else [goal])
    levels = {level: f"{level:.6g}" for level in _round_levels(ends or [0])}
    title = f"{command.metric} ({command.direction} is better)"
    note = "A mark is the median of a version's attempts, and its bar is their range."
    return _chart("metric", title, note, history, readings, levels, goal)


def _ladder(history: History, scores: Mapping[int, Score]) -> Chart | None:
    """Of the rungs that some attempt ended on. A test can climb most of them at 0%."""
    names = {height(o): plain(o.stage) for score in scores.values() for o in score.outcomes}
    names[PASS] = "test passed"
    if len(rungs := sorted(names)) < 2:
        return None
    readings: dict[int, Reading] = {}
    for number, score in scores.items():
        reached = [rungs.index(height(outcome)) for outcome in score.outcomes]
        readings[number] = statistics.median_low(reached), min(reached), max(reached)
    levels = {float(level): names[rung] for level, rung in enumerate(rungs)}
    note = "A mark is where a version's typical attempt ended, and its bar spans all its attempts."
    return _chart("ladder", "How far the test got", note, history, readings, levels)


def _pass_rate(history: History, scores: Mapping[int, Score], goal: float | None) -> Chart:
    readings = {n: (s.rate, *wilson(s.passes, s.attempts)) for n, s in scores.items()}
    for c in history.certificates:
        if c.interval and c.champion in scores and Score(c.outcomes).attempts:
            readings[c.champion] = scores[c.champion].rate, *c.interval
    note = "A bar is the margin of error: the certificate's, or else a 95% Wilson interval."
    return _chart("passes", "Attempts that passed", note, history, readings, _SHARES, goal)


def _catch_rate(history: History, goal: float | None) -> Chart | None:
    rates = {record.number: Catches(history.mutants(record)).rate for record in history.records}
    readings = {number: (rate, rate, rate) for number, rate in rates.items() if rate is not None}
    if not readings:
        return None
    note = "Bugs are planted only for a test that passes."
    return _chart("catches", "Planted bugs caught", note, history, readings, _SHARES, goal)


def _chart(
    key: str,
    title: str,
    note: str,
    history: History,
    readings: Mapping[int, Reading],
    levels: Mapping[float, str],
    goal: float | None = None,
) -> Chart:
    records, bottom, top = history.records, min(levels), max(levels)

    def across(number: float) -> float:
        return round(100 * (number + 0.5) / len(records), 3)

    def down(value: float) -> float:
        return round(100 * (top - value) / (top - bottom), 3)

    points = [Point(r, across(r.number), *map(down, readings.get(r.number, ()))) for r in records]
    best = [
        (p.x, p.y) for p in points if p.y is not None and p.record.verdict in ("baseline", "keep")
    ]
    steps = []
    for (x, y), (next_x, next_y) in zip(best, [*best[1:], (100, math.nan)], strict=False):
        steps += [(x, y, next_x, y), *([] if math.isnan(next_y) else [(next_x, y, next_x, next_y)])]
    every = max(1, int(_round_step(len(records) / 9)))
    return Chart(
        key,
        title,
        note,
        points,
        steps,
        [(down(level), label) for level, label in levels.items()],
        [(across(number), number) for number in range(0, len(records), every)],
        None if goal is None else down(goal),
    )


def _round_step(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)


def _round_levels(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    step = _round_step(max(high / 5 - low / 5, abs(high) * 1e-5) or 1)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]
