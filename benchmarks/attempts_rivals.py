"""Other ways to run the test of a study: the original method, pytest-xdist, and the bare floor."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from loop.kit.browser import ARGS, fence, find_browser, launch
from loop.kit.canvas import prepare
from loop.kit.game import Game
from loop.kit.judge import Judge
from loop.kit.vision.fixture import GameVision
from loop.kit.vision.meter_ocr import read_meter
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import parse_prompt
from loop.kit.vision.reader import LocalReader
from loop.study.program import load_study

_POLL_MS = 250  # the kit's own


class Eyes:
    """The `local` reader with no cache. It counts its calls."""

    def __init__(self, folder: Path) -> None:
        self.prompt = parse_prompt((folder / "vision-prompt.md").read_text())
        self._ocr, self.calls = Ocr(), 0
        self._reader = LocalReader(self._ocr)

    def state(self, frame: bytes, earlier: bytes | None = None) -> str:
        self.calls += 1
        return self._reader.state(frame, self.prompt)

    def meter_text(self, picture: bytes) -> str:
        return read_meter(self._ocr, picture)

    def text(self, frame: bytes) -> str:
        return self._ocr.text(frame)

    def sees(self, frame: bytes, text: str) -> bool:
        return self._reader.sees(frame, text)


class EveryLook(GameVision):
    def wait_for(self, *states: str, timeout_ms: float = 10_000) -> str:
        deadline = self._clock.now() + timeout_ms / 1000
        while (seen := self.state()) not in states:
            assert self._clock.now() < deadline, f"the screen was {seen}"
            self._game.wait(_POLL_MS)
        return seen


@dataclass(frozen=True)
class Visitor:
    folder: Path
    template: str  # the site's address, with {seed}

    @property
    def flags(self) -> Sequence[str]:
        browser = load_study(self.folder).settings.browser
        assert browser
        return fence(browser.allow_hosts, self.template)

    def play(self, page: Page, seed: int, eyes: Eyes, kind: type[GameVision]) -> None:
        study = load_study(self.folder)
        assert study.settings.browser
        prepare(page.context)
        game, judge = Game(page), Judge(page, study.settings.browser.judge, eyes, None)
        judge.arm()
        self._run(page, seed, game, kind(game, eyes, eyes.prompt.names))
        judge.conclude()
        assert judge.met

    def load(self, page: Page, seed: int) -> None:
        """As far as the test's first look."""
        with suppress(_Arrived):
            self._run(page, seed, None, _Arriving(page))

    def _run(self, page: Page, seed: int, game: object, vision: object) -> None:
        names: dict[str, Any] = {}
        exec((self.folder / "test_spin.py").read_text(), names)
        page.goto(self.template.replace("{seed}", str(seed)))
        names["test_spin"](page, game, vision, load_study(self.folder).secrets())


class _Arrived(Exception):
    pass


@dataclass
class _Arriving:
    page: Page

    def wait_for(self, *states: str) -> None:
        self.page.wait_for_load_state()
        self.page.frames[-1].locator("canvas").wait_for()
        raise _Arrived


def original(visitor: Visitor, seeds: Sequence[int], eyes: Eyes) -> int:
    """A new browser an attempt, one at a time, real waits, one vision call a look. The passes."""
    passes = 0
    with sync_playwright() as playwright:
        for seed in seeds:
            with closing(launch(playwright, *visitor.flags)) as browser, suppress(AssertionError):
                visitor.play(browser.new_page(), seed, eyes, EveryLook)
                passes += 1
    return passes


_XDIST = """
import os, pytest
from pathlib import Path
from attempts_rivals import Eyes, GameVision, Visitor

VISITOR = Visitor(Path({folder!r}), {template!r})
EYES = Eyes(VISITOR.folder)

@pytest.fixture(scope="session")
def browser_type_launch_args():
    return {launch!r}

@pytest.mark.parametrize("seed", {seeds!r})
def test_spin(page, seed):
    VISITOR.play(page, seed, EYES, GameVision)
"""


def xdist(visitor: Visitor, seeds: Sequence[int], workers: int) -> int:
    """pytest-playwright's own fixtures, with the kit as it is on the real clock. The passes."""
    with sync_playwright() as playwright:
        options = {"executable_path": find_browser(playwright), "args": [*ARGS, *visitor.flags]}
    values = {"folder": str(visitor.folder), "template": visitor.template, "seeds": list(seeds)}
    with tempfile.TemporaryDirectory() as name:
        Path(name, "test_it.py").write_text(_XDIST.format(launch=options, **values))
        command = [sys.executable, "-m", "pytest", "-q", "-rp", "-n", str(workers)]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        ran = subprocess.run(command, cwd=name, env=env, capture_output=True, text=True)
    return ran.stdout.count("PASSED ")


_browser: list[Browser] = []


def _warm(flags: Sequence[str]) -> None:
    _browser.append(launch(sync_playwright().start(), *flags))


def _load(visitor: Visitor, seed: int) -> bool:
    with closing(_browser[0].new_context()) as context:
        visitor.load(context.new_page(), seed)
    return True


class Floor:
    """Warm browsers that open an empty context, load the same pages, and play nothing."""

    def __init__(self, visitor: Visitor, workers: int) -> None:
        self._visitor = visitor
        self._pool = multiprocessing.get_context("spawn").Pool(workers, _warm, [visitor.flags])
        self.close: Callable[[], None] = self._pool.terminate

    def run(self, seeds: Sequence[int]) -> int:
        return sum(self._pool.starmap(_load, [(self._visitor, seed) for seed in seeds], 1))
