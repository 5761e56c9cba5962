"""The fixtures and hooks that an export's conftest.py takes in. They build on pytest-playwright."""

import os
import random
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from playwright.sync_api import Browser, BrowserContext, Error, Page, Playwright

from ..browser import ARGS, fence, find_browser
from ..game import Game
from ..redaction import redact
from ..replies import GameReplies
from ..server import ServeCommand
from ..session import Secrets, showing
from ..text_file import read_text
from ..vision.fixture import GameVision, VisionBackend
from ..vision.ocr import Ocr
from ..vision.prompt import MAX_BYTES, Prompt, with_frames
from .modules import Modules
from .session import ExportSession
from .settings import FILE, GAME_BUG, ExportSettings

__all__ = [
    "browser",
    "browser_context_args",
    "game",
    "nightloop_ocr",
    "nightloop_play",
    "nightloop_prompt",
    "nightloop_reader",
    "nightloop_seed",
    "nightloop_settings",
    "page",
    "pytest_configure",
    "pytest_generate_tests",
    "pytest_pycollect_makemodule",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_terminal_summary",
    "replies",
    "secrets",
    "vision",
]
HERE = Path(__file__).resolve().parents[2]
_FINDINGS = f"What {HERE.name} read and checked"
_PLAY = pytest.StashKey[tuple[ExportSession, int, Path]]()


@contextmanager
def _plainly(about: str = "") -> Iterator[None]:
    """A mistake in the set-up needs its words, and no traceback."""
    try:
        yield
    except (LookupError, ValueError, OSError) as error:
        raise pytest.fail.Exception(f"{about}{error}", pytrace=False) from None


@cache
def _modules() -> Modules:
    with suppress(ValueError, OSError):  # the test's set-up will say what is wrong
        settings = ExportSettings.read(HERE)
        return Modules(HERE, settings.module_folders, settings.modules)
    return Modules(HERE, (), ())


class _TestFile(pytest.Module):
    def _getobj(self) -> ModuleType:
        return _modules().load(self.path.resolve())


@pytest.fixture(scope="session")
def nightloop_settings(base_url: str | None) -> Iterator[ExportSettings]:
    with _plainly(f"{HERE / FILE}: "):
        settings = ExportSettings.read(HERE)
    with ExitStack() as stack:
        with _plainly():
            settings.secret_values()
            if base_url:
                settings = settings.moved_to(base_url)
            elif settings.serve:
                folder, env = Path(settings.study, settings.serve_in), settings.environment()
                server = ServeCommand(settings.serve, settings.url, folder, env)
                if reason := stack.enter_context(closing(server)).start():
                    raise OSError(f"{reason}\nMend it, or start the site and give --base-url.")
                settings = settings.model_copy(update={"url": server.url})
        yield settings


@pytest.fixture(scope="session")
def browser(
    launch_browser: Callable[..., Browser],
    browser_type_launch_args: dict[str, Any],
    browser_name: str,
    playwright: Playwright,
    nightloop_settings: ExportSettings,
) -> Iterator[Browser]:
    """One of its own, so that its flags never reach the rest of the suite."""
    given, options = browser_type_launch_args, dict[str, object]()
    if browser_name == "chromium":
        flags = fence(nightloop_settings.allow_hosts, nightloop_settings.url)
        options["args"] = [*ARGS, *flags, *given.get("args", ())]
        if not given.keys() & {"executable_path", "channel"}:
            options["executable_path"] = find_browser(playwright, not given.get("headless", True))
    with launch_browser(**options) as launched:
        yield launched


@pytest.fixture(scope="session")
def browser_context_args(
    browser_context_args: dict[str, Any],
    device: str | None,
    playwright: Playwright,
    nightloop_settings: ExportSettings,
) -> dict[str, Any]:
    settings, options = nightloop_settings, dict(browser_context_args)
    if not device:
        options |= playwright.devices[settings.device] if settings.device else {}
        options |= {"viewport": settings.viewport} if settings.viewport else {}
    with _plainly():
        # Never the suite's own: this test was certified from a cold start.
        return options | {"storage_state": settings.session()}


@pytest.fixture(scope="session")
def nightloop_prompt() -> Prompt:
    def read(link: str) -> bytes | None:
        return (HERE / link).read_bytes() if (HERE / link).is_file() else None

    file = HERE / "vision-prompt.md"
    with _plainly():
        prompt = with_frames(read_text(file, MAX_BYTES // 1000) if file.exists() else "", read)
    if lost := [f for state in prompt.states for f in state.frames if f not in prompt.frames]:
        pytest.fail(f"{file} links {lost[0]}, which is not there. Does git ignore it?", False)
    return prompt


@pytest.fixture(scope="session")
def nightloop_ocr(nightloop_prompt: Prompt, nightloop_settings: ExportSettings) -> Ocr:
    ocr = Ocr()
    if nightloop_prompt.worded or nightloop_settings.meters:
        ocr.load()  # now, and not while a screen goes by
    return ocr


@pytest.fixture(scope="session")
def nightloop_reader(nightloop_ocr: Ocr) -> VisionBackend:
    from ..vision.reader import LocalReader  # OpenCV is slow to import

    return LocalReader(nightloop_ocr)


@pytest.fixture
def nightloop_seed(request: pytest.FixtureRequest) -> int:
    given = getattr(request, "param", None)
    return random.SystemRandom().randrange(1, 2**31) if given is None else int(given)


@pytest.fixture
def nightloop_play(
    request: pytest.FixtureRequest,
    nightloop_reader: VisionBackend,
    nightloop_ocr: Ocr,
    nightloop_prompt: Prompt,
    nightloop_settings: ExportSettings,
    nightloop_seed: int,
    context: BrowserContext,
    output_path: str,
) -> ExportSession:
    play = ExportSession(
        context, nightloop_settings, nightloop_prompt, nightloop_reader, nightloop_ocr
    )
    request.node.stash[_PLAY] = play, nightloop_seed, Path(output_path, "failure.png")
    request.node.user_properties.append(("seed", nightloop_seed))
    with _plainly():
        play.open(nightloop_settings.url.replace("{seed}", str(nightloop_seed)))
    return play


@pytest.fixture
def page(nightloop_play: ExportSession) -> Page:
    return nightloop_play.page


@pytest.fixture
def game(nightloop_play: ExportSession) -> Game:
    return nightloop_play.game


@pytest.fixture
def vision(nightloop_play: ExportSession) -> GameVision:
    return nightloop_play.vision


@pytest.fixture
def replies(nightloop_play: ExportSession) -> GameReplies:
    return nightloop_play.replies


@pytest.fixture
def secrets(nightloop_settings: ExportSettings) -> Secrets:
    return Secrets(nightloop_settings.secret_values())


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config.option, "headed"):
        raise pytest.UsageError(f"this test needs: pip install -r {HERE / 'requirements.txt'}")
    _modules().step_aside(config)
    if not getattr(config.option, "xmlpath", True):
        config.option.xmlpath = str(Path(config.option.output, "junit.xml"))


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Module:
    return _TestFile.from_parent(parent, path=module_path)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    seeds = os.environ.get("NIGHTLOOP_SEED", "").replace(",", " ").split()
    if not all(re.fullmatch(r"-?[0-9]+", seed) for seed in seeds):
        pytest.fail("NIGHTLOOP_SEED takes whole numbers, such as 7 or 7,8,9", pytrace=False)
    if "nightloop_seed" in metafunc.fixturenames and (runs := seeds or _pinned_and_fresh()):
        metafunc.parametrize("nightloop_seed", runs, indirect=True)


def _pinned_and_fresh() -> list[Any]:
    events: dict[int | None, list[str]] = {}
    with suppress(ValueError, OSError):  # the test's set-up will say what is wrong
        for event, seed in ExportSettings.read(HERE).seeds.items():
            events.setdefault(seed, []).append(event.replace("`", ""))
    events |= {None: ["a fresh seed"]} if events else {}
    return [pytest.param(seed, id=", ".join(names)) for seed, names in events.items()]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    try:
        with _modules().in_force():
            result = yield
    except Exception:
        if _PLAY in item.stash:
            item.stash[_PLAY][0].conclude_a_failure()
        raise
    else:
        if _PLAY in item.stash:
            item.stash[_PLAY][0].conclude()
    finally:
        if _PLAY in item.stash and item.stash[_PLAY][0].meters.breaches:
            item.user_properties.append((GAME_BUG, item.stash[_PLAY][0].meters.breaches[0].words))
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    findings = item.stash[_PLAY][0].findings() if _PLAY in item.stash else []
    if findings and report.when == "call":
        report.sections.append((_FINDINGS, "\n".join(findings)))
    elif not report.failed:
        return report
    private: list[str] = []
    with suppress(ValueError, OSError):  # which the report is about
        private = ExportSettings.read(HERE).private_values()
    if _PLAY in item.stash and report.failed and report.when != "teardown":
        play, seed, picture = item.stash[_PLAY]
        lines = play.steps[-20:]
        if play.settings.seeds_replay and "{seed}" in play.settings.url:
            lines.append(f"To replay it: NIGHTLOOP_SEED={seed} pytest")
        with suppress(Error):  # the page is gone
            play.page.screenshot(path=picture, mask=showing(play.page, private), timeout=10_000)
            lines.append(f"Screenshot: {picture}")
        lines += _save_breaches(play, picture.parent)
        report.sections.append(("The play", "\n".join(lines)))
    # Playwright's errors quote what was typed, and CI keeps the JUnit file.
    if (hidden := redact(report.longreprtext, private)) != report.longreprtext:
        report.longrepr = hidden
    report.sections[:] = [(title, redact(text, private)) for title, text in report.sections]
    return report


def _save_breaches(play: ExportSession, folder: Path) -> list[str]:
    files = {
        folder / f"round-{breach.round}-{when}.jpg": frame
        for breach in play.meters.breaches
        for when, frame in (("before", breach.before), ("after", breach.after))
        if frame
    }
    for file, frame in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(frame)
    return [f"Frame: {file}" for file in files]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """pytest shows the sections of a failed test by itself."""
    for report in terminalreporter.stats.get("passed", ()):
        for title, text in report.sections:
            if title == _FINDINGS:
                terminalreporter.write_sep("-", f"{title}, in {report.head_line}")
                terminalreporter.write_line(text)
