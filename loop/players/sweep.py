"""A bot's median score against each human limit, with the others held, and its plot."""

import json
import math
import queue
import statistics
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from html import escape
from pathlib import Path

from loop.errors import BadInput
from loop.players.bots import Bot, HumanLimits
from loop.players.frames import FrameMatch
from loop.players.manifest import PlayableGame
from loop.players.results import Deaths, plain
from loop.players.runtime import open_runtime
from loop.players.session import Session
from loop.players.trace import FORMAT
from loop.system.signals import uninterrupted
from loop.system.text import one_line

VALUES: dict[str, tuple[float, ...]] = {
    "light": (0, 0.16, 0.4, 0.6, 0.8),
    "reaction": (0, 0.15, 0.25, 0.4, 0.6),
    "lag": (0, 0.05, 0.15, 0.3),
    "jitter": (0, 0.02, 0.035, 0.05),
    "repeat": (0, 0.12, 0.25, 0.4, 0.55),
}
SCORES = "scores.jsonl"
_Job = tuple[HumanLimits, int]


@dataclass(frozen=True)
class SweptGame:
    score: float
    stuck: bool
    death: str | None


@dataclass(frozen=True)
class SweepPoint:
    value: float
    is_held: bool  # the value that this limit keeps while the others vary
    results: list[SweptGame]

    @property
    def scores(self) -> list[float]:
        return [result.score for result in self.results]

    @property
    def quartiles(self) -> list[float]:
        """The median is the second."""
        scores = self.scores
        return statistics.quantiles(scores, method="inclusive") if scores[1:] else scores * 3

    @property
    def stuck(self) -> int:
        return sum(result.stuck for result in self.results)

    @property
    def deaths(self) -> Deaths:
        return Deaths.of(result.death for result in self.results)

    def as_json(self) -> dict[str, object]:
        low, median, high = map(plain, self.quartiles)
        figures = {"median": median, "quartiles": [low, high], "scores": self.scores}
        return {"value": self.value, **figures, "stuck": self.stuck, **self.deaths.as_json()}


def grid_of(asked: Sequence[str], held: HumanLimits) -> dict[str, list[float]]:
    """Each of `asked` is NAME or NAME=A,B,C. The held value is always among a limit's values."""
    grid: dict[str, list[float]] = {}
    for each in asked or VALUES:
        name, has_values, text = (part.strip() for part in each.partition("="))
        if name not in VALUES:
            raise BadInput(f'--limit: there is no limit "{name}". Name one of {", ".join(VALUES)}.')
        try:
            values = [float(v) for v in text.split(",")] if has_values else [*VALUES[name]]
        except ValueError:
            raise BadInput(
                f'--limit takes numbers with commas between, as in {name}=0,0.2,0.4, not "{text}".'
            ) from None
        for value in values:
            replace(held, **{name: value})  # which refuses one that is out of range
        grid[name] = sorted({*grid.get(name, ()), *map(float, values), getattr(held, name)})
    return grid


class Sweep:
    """A score is written down as its game ends, and is never played again."""

    def __init__(
        self, grid: dict[str, list[float]], held: HumanLimits, seeds: range, folder: Path
    ) -> None:
        self._seeds, self._file = seeds, folder / SCORES
        self._settings = {
            name: {value: replace(held, **{name: value}) for value in values}
            for name, values in grid.items()
        }
        every = (limits for each in self._settings.values() for limits in each.values())
        self._jobs = [(limits, seed) for limits in dict.fromkeys(every) for seed in seeds]
        self._held, self._results = held, dict(self._read())

    @property
    def games(self) -> int:
        return len(self._jobs)

    @property
    def played(self) -> int:
        return sum(job in self._results for job in self._jobs)

    def points(self) -> dict[str, list[SweepPoint]]:
        """Those whose every seed has been played."""
        return {
            name: [
                SweepPoint(
                    value, limits == self._held, [self._results[limits, s] for s in self._seeds]
                )
                for value, limits in each.items()
                if self._is_whole(limits)
            ]
            for name, each in self._settings.items()
        }

    def play(
        self,
        game: PlayableGame,
        build: str,
        bot: Bot,
        workers: int,
        done: Callable[[HumanLimits], None],
    ) -> None:
        """`done` hears of each setting as its last game ends."""
        jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        for job in self._jobs:
            if job not in self._results:
                jobs.put(job)
        stop, writing = threading.Event(), threading.Lock()

        def work() -> None:
            try:
                for job, result in _play_frames(game, build, bot, jobs, stop):
                    with writing:
                        self._write(job, result)
                        if self._is_whole(job[0]):
                            done(job[0])
            except BaseException:
                stop.set()
                raise

        pool = ThreadPoolExecutor(workers)
        try:
            for worker in [pool.submit(work) for _ in range(min(workers, jobs.qsize()))]:
                worker.result()
        finally:
            stop.set()
            with uninterrupted():
                pool.shutdown()

    def _is_whole(self, limits: HumanLimits) -> bool:
        return all((limits, seed) in self._results for seed in self._seeds)

    def _write(self, job: _Job, result: SweptGame) -> None:
        line = {"format": FORMAT, "limits": asdict(job[0]), "seed": job[1], **asdict(result)}
        with self._file.open("a") as file:
            file.write(f"\n{json.dumps(line)}")  # so that a line torn by a crash stays apart
        self._results[job] = result

    def _read(self) -> Iterator[tuple[_Job, SweptGame]]:
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(ValueError, KeyError, TypeError):
                row = json.loads(line)
                if math.isfinite(row["score"]):
                    result = SweptGame(row["score"], row["stuck"], row["death"])
                    yield (HumanLimits(**row["limits"]), row["seed"]), result


def _play_frames(
    game: PlayableGame, build: str, bot: Bot, jobs: queue.SimpleQueue[_Job], stop: threading.Event
) -> Iterator[tuple[_Job, SweptGame]]:
    paints = False
    with open_runtime(game, build) as runtime, closing(Session(runtime)) as session:
        while not stop.is_set():
            try:
                limits, seed = job = jobs.get_nowait()
            except queue.Empty:
                return
            match = FrameMatch(session, bot, seed, limits, keeps_states=False, paints=paints)
            while not (match.trace.finished or match.needed_paint or stop.is_set()):
                match.advance()
            trace = match.trace
            if match.needed_paint:
                paints = True
                jobs.put(job)
            # Ctrl-C reaches the browser too, and a game that it broke was not stuck.
            elif not stop.wait(0.5 if trace.stuck else 0):
                yield job, SweptGame(plain(trace.score), trace.stuck, trace.notes["death"])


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
