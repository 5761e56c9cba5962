"""`nightloop probe`, on a browser study's files as they stand. It changes nothing in git."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from loop.browser.site import may_probe
from loop.errors import BadInput
from loop.notebook.repository import Repository
from loop.notebook.state import state_folder
from loop.records import Files
from loop.run.wiring import open_checkout
from loop.study.program import Study
from loop.study.settings import Browser
from loop.system.listener import Listener
from loop.tasks.browser.probe import jobs, map_picture
from loop.tasks.browser.probe.approach import allowance
from loop.tasks.browser.task import BrowserTask


def browser_of(study: Study, command: str) -> Browser:
    if study.settings.browser is None:
        raise study.error("command:", f"`nightloop {command}` is for a study with `browser`")
    return study.settings.browser


def state_of(study: Study) -> Path:
    return state_folder(Repository(study), study.name)


def keyless(study: Study) -> Study:
    """For work that asks vision nothing, unless the judge does."""
    browser = study.settings.browser
    asks = browser and browser.needs_a_vision_model
    return study if asks else study.overridden(vision="local")


@contextmanager
def open_game(
    study: Study, champion: bool, listener: Listener
) -> Iterator[tuple[BrowserTask, Files]]:
    with open_checkout(study, champion, 1, listener) as (ready, files):
        assert isinstance(ready.task, BrowserTask)
        yield ready.task, files


@dataclass(frozen=True)
class ProbeReport:
    picture: Path | None  # None when no canvas was reached
    lines: list[str]
    spots: list[dict[str, object]]
    inputs: int
    errors: list[str]


def probe(
    study: Study,
    champion: bool,
    seed: int,
    inputs: int | None,
    out: Path | None,
    listener: Listener,
) -> ProbeReport:
    browser, state = browser_of(study, "probe"), state_of(study)
    if not may_probe(browser):
        raise study.error(
            "url:",
            "probing presses things to learn what they do, and this site is not on your machine. "
            "Set `keep_out`, and allow it with `probe: true` under browser",
        )
    if out and Image.registered_extensions().get(out.suffix.lower()) not in ("PNG", "JPEG"):
        raise BadInput(f"--out {out}: name a .png or .jpg file")
    with open_game(keyless(study), champion, listener) as (task, files):
        most = inputs or allowance(browser)
        way, found = jobs.probe(task, files, seed, most, listener.doing)
        lines = [f"On the way: {task.scrub(move.summary)}" for move in way.route if move.summary]
        if not found.sheets:
            why = way.obstacle or found.cut_short
            why = why or "Open the test with the steps that lead to it, or set browser.canvas."
            return ProbeReport(
                None, [*lines, f"No canvas was reached. {way.no_canvas} {why}"], [], 0, way.errors
            )
        jobs.keep(state, task, found)
        lines += map(task.scrub, map_picture.describe(found))
    if found.cut_short:
        more = " --inputs allows more." if found.inputs >= most else ""
        lines.append(f"It stopped because {found.cut_short}.{more}")
    picture = out or state / "probe.png"
    picture.parent.mkdir(parents=True, exist_ok=True)
    map_picture.draw(found, browser.keep_out).save(picture)
    spots: list[dict[str, object]] = [
        {
            "screen": sheet + 1,
            "input": spot.action.kind,
            "x": None if spot.action.key else spot.action.x,
            "y": None if spot.action.key else spot.action.y,
            "key": spot.action.key or None,
            "anywhere": spot.anywhere,
            "twice": spot.twice,
            "code": spot.action.code,
            "effect": map_picture.effect(spot, sheet),
            "judge_met": spot.judged,
        }
        for _, sheet, spot in map_picture.numbered(found)
    ]
    return ProbeReport(picture.resolve(), lines, spots, found.inputs, way.errors)
