"""Probes a study's game in a worker, and keeps the map in the state folder for the brief."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loop.browser.context import WorkerContext
from loop.browser.pool import WorkerLost
from loop.browser.site import may_probe
from loop.errors import EnvironmentFailure
from loop.kit import pixels
from loop.records import Files, Probed, Shot
from loop.referee.history import History
from loop.study.settings import Browser
from loop.system.files import write_whole
from loop.tasks.browser.ladder import CANVAS
from loop.tasks.browser.probe import map_picture
from loop.tasks.browser.probe.approach import Approach, allowance, approaching
from loop.tasks.browser.probe.mapping import Map, Mapper
from loop.tasks.browser.probe.route import opening_moves
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.task import BrowserTask


@dataclass(frozen=True)
class Probe:
    setup: Setup
    seed: int
    opening: tuple[Move, ...]
    inputs: int  # in all; with none, it only looks
    seconds: float

    def __call__(self, host: WorkerContext) -> tuple[Approach, Map]:
        found = Map()
        with approaching(host, self.setup, self.seed, self.opening, self.seconds) as (
            navigator,
            way,
        ):
            if way.arrived:
                navigator.allowance = self.inputs
                found = Mapper(navigator).run()
        return way, found


_SECONDS_AN_INPUT = 4
_STUCK = 2  # experiments
_FORMAT = 1
_FRAMES = "probe-frames"


def run_probe(task: BrowserTask, job: Probe, tell: Callable[[str], None]) -> tuple[Approach, Map]:
    try:
        way, found = task.explore(job, job.seconds + 120, lambda news: tell(task.scrub(news)))
    except WorkerLost as lost:
        raise EnvironmentFailure(f"the probe's browser {lost}") from None
    way.errors, found.cut_short = [*map(task.scrub, way.errors)], task.scrub(found.cut_short)
    way.failures = [*map(task.scrub, way.failures)]
    return way, found


def probe(
    task: BrowserTask, files: Files, seed: int, inputs: int, tell: Callable[[str], None]
) -> tuple[Approach, Map]:
    seconds = 120 + _SECONDS_AN_INPUT * inputs
    return run_probe(task, Probe(task.setup, seed, opening_moves(files), inputs, seconds), tell)


def keep(folder: Path, task: BrowserTask, found: Map) -> None:
    browser = task.setup.browser
    if found.sheets:
        write_whole(folder / "probe.jpg", pixels.jpeg(map_picture.draw(found, browser.keep_out)))
    shutil.rmtree(folder / _FRAMES, ignore_errors=True)
    for index, sheet in enumerate(found.sheets):
        after = (frame for spot in sheet.spots for frame in (spot.response.frame, spot.end.frame))
        for number, frame in enumerate([sheet.screen.frame, *after]):
            write_whole(folder / _FRAMES / f"{index}-{number:02}.jpg", frame)
    text = task.scrub("\n".join(map_picture.describe(found)))
    notes = {"format": _FORMAT, "of": _subject(browser), "text": text}
    write_whole(folder / "probe.json", json.dumps(notes).encode())


def frames_seen(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted((folder / _FRAMES).glob("*.jpg"))]


def for_the_brief(
    folder: Path, task: BrowserTask, history: History, files: Files, tell: Callable[[str], None]
) -> Probed | None:
    """Probes by itself, once, for a coder that has reached the canvas and got no further."""
    browser = task.setup.browser
    at_the_canvas = all(o.stage.startswith(CANVAS) for o in history.champion_outcomes)
    is_stuck = at_the_canvas and history.plateau >= _STUCK
    if is_stuck and may_probe(browser) and _kept(folder, browser) is None:
        seed = history.champion.outcomes[0].seed
        with suppress(EnvironmentFailure):  # the brief does without, and the attempts will tell
            keep(folder, task, probe(task, files, seed, allowance(browser), tell)[1])
    return _kept(folder, browser)


def _kept(folder: Path, browser: Browser) -> Probed | None:
    with suppress(FileNotFoundError, ValueError, KeyError):
        notes = json.loads((folder / "probe.json").read_bytes())
        if notes["of"] == _subject(browser):
            picture = (folder / "probe.jpg").read_bytes() if notes["text"] else None
            return Probed(notes["text"], Shot("the probe's map", picture) if picture else None)
    return None


def _subject(browser: Browser) -> str:
    """A map of another game, size or judge would mislead."""
    settings = {"url", "serve", "viewport", "device", "canvas", "axes", "keep_out", "judge"}
    return browser.model_dump_json(include=settings)
