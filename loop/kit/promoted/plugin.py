"""The fixtures and hooks that an export's conftest.py takes in. They build on pytest-playwright."""

import os
import random
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from playwright.sync_api import Browser, BrowserContext, Page, Playwright

from ..browser import ARGS, fence, find_browser
from ..game import Game
from ..redaction import redact
from ..replies import GameReplies
from ..session import Secrets
from ..text_file import read_text, shown_path
from ..traces import redact_trace
from ..vision.fixture import GameVision, VisionBackend
from ..vision.ocr import Ocr
from ..vision.prompt import MAX_BYTES, Prompt, with_frames
from .failure import explain
from .modules import Modules, step_aside
from .serving import check_certificate, serving
from .session import ExportSession
from .settings import FILE, GAME_BUG, RECORD, ExportSettings

__all__ = [
    "browser",
    "browser_context_args",
    "game",
    "nightloop_folder",
    "nightloop_ocr",
    "nightloop_play",
    "nightloop_prompt",
    "nightloop_reader",
    "nightloop_seed",
    "nightloop_settings",
    "page",
    "pytest_configure",
    "pytest_generate_tests",
    "pytest_ignore_collect",
    "pytest_pycollect_makemodule",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_terminal_summary",
    "replies",
    "secrets",
    "vision",
]
HERE = Path(__file__).resolve().parents[2]
_FINDINGS = "What the test read and checked"
_PLAY = pytest.StashKey[ExportSession]()
_OUTPUT = pytest.StashKey[Path]()


@contextmanager
def _plainly(about: str = "") -> Iterator[None]:
    """A mistake in the set-up needs its words, and no traceback."""
    try:
        yield
    except (LookupError, ValueError, OSError) as error:
        raise pytest.fail.Exception(f"{about}{error}", pytrace=False) from None


def _folder_of(test: Path) -> Path:
    """The one with its settings: a lone export's own, or one of a suite's."""
    way = test.resolve().relative_to(HERE).parts[:-1]
    return HERE / way[0] if way and not (HERE / FILE).exists() else HERE


@cache
def _modules(folder: Path) -> Modules:
    with suppress(ValueError, OSError):  # the test's set-up will say what is wrong
        settings = ExportSettings.read(folder)
        return Modules(folder, settings.module_folders, settings.modules)
    return Modules(folder, (), ())


class _TestFile(pytest.Module):
    def _getobj(self) -> ModuleType:
        return _modules(_folder_of(self.path)).load(self.path.resolve())


class _NoReader:
    name = "none"

    def state(self, *_: object, **__: object) -> Any:
        raise LookupError("`vision` needs its libraries: pip install onnxruntime rapidocr")

    sees = state


@pytest.fixture(scope="session")
def nightloop_folder(request: pytest.FixtureRequest) -> Path:
    """A parameter, so that all that rests on it is made afresh for each test of a suite."""
    return Path(getattr(request, "param", HERE))


@pytest.fixture(scope="session")
def nightloop_settings(
    nightloop_folder: Path, base_url: str | None, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[ExportSettings]:
    with _plainly(f"{nightloop_folder / FILE}: "):
        settings = ExportSettings.read(nightloop_folder)
    with ExitStack() as stack:
        with _plainly():
            settings.secret_values()
            if base_url:
                settings = settings.moved_to(base_url)
            elif settings.serve:
                has_workers = "PYTEST_XDIST_WORKER" in os.environ
                shared = tmp_path_factory.getbasetemp().parent if has_workers else None
                url = stack.enter_context(serving(settings, shared))
                settings = settings.model_copy(update={"url": url})
            check_certificate(settings)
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
    access = nightloop_settings.access()
    if browser_name != "chromium" and access.headers:
        pytest.fail(f"the headers in {FILE} need Chromium", pytrace=False)
    if browser_name == "chromium":
        flags = fence(nightloop_settings.allow_hosts, nightloop_settings.url)
        options["args"] = [*ARGS, *flags, *access.flags, *given.get("args", ())]
        if not given.keys() & {"executable_path", "channel"}:
            options["executable_path"] = find_browser(playwright, not given.get("headless", True))
    with (
        launch_browser(**options) as launched,
        access.adding_headers(launched, nightloop_settings.url),
    ):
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
        options |= settings.access().context_options(settings.url)
        # Never the suite's own: this test was certified from a cold start.
        return options | {"storage_state": settings.session()}


@pytest.fixture(scope="session")
def nightloop_prompt(nightloop_folder: Path) -> Prompt:
    def read(link: str) -> bytes | None:
        frame = nightloop_folder / link
        return frame.read_bytes() if frame.is_file() else None

    file = nightloop_folder / "vision-prompt.md"
    with _plainly():
        prompt = with_frames(read_text(file, MAX_BYTES // 1000) if file.exists() else "", read)
    if lost := [f for state in prompt.states for f in state.frames if f not in prompt.frames]:
        pytest.fail(f"{file} links {lost[0]}, which is not there. Does git ignore it?", False)
    return prompt


@pytest.fixture(scope="session")
def nightloop_ocr(nightloop_prompt: Prompt, nightloop_settings: ExportSettings) -> Ocr:
    with _plainly():
        ocr = Ocr(nightloop_settings.ocr_language)
    if nightloop_settings.meters or (nightloop_prompt.worded and find_spec("rapidocr")):
        ocr.load()  # now, and not while a screen goes by
    return ocr


@pytest.fixture(scope="session")
def nightloop_reader(nightloop_ocr: Ocr) -> VisionBackend:
    if not find_spec("rapidocr"):  # the test asked vision nothing when it was promoted
        return _NoReader()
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
        context,
        nightloop_settings,
        nightloop_prompt,
        nightloop_reader,
        nightloop_ocr,
        nightloop_seed,
    )
    request.node.stash[_PLAY], request.node.stash[_OUTPUT] = play, Path(output_path)
    study = str(shown_path(Path(nightloop_settings.study).resolve()))
    request.node.user_properties += [("seed", nightloop_seed), ("study", study)]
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
    step_aside(HERE, config)
    if not getattr(config.option, "xmlpath", True):
        config.option.xmlpath = str(Path(config.option.output, "junit.xml"))


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """pytest would pass over a suite's test that is named `build` or `dist`."""
    is_a_test = collection_path.name in config.getini("norecursedirs")
    return False if is_a_test and (collection_path / FILE).exists() else None


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Module:
    module = _TestFile.from_parent(parent, path=module_path)
    # pytest-playwright's own fixture causes it, where pytest-base-url is not installed.
    module.add_marker(pytest.mark.filterwarnings("ignore:(?s)Session-scoped.*'base_url' fixture"))
    return module


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    seeds = os.environ.get("NIGHTLOOP_SEED", "").replace(",", " ").split()
    if not all(re.fullmatch(r"-?[0-9]+", seed) for seed in seeds):
        pytest.fail("NIGHTLOOP_SEED takes whole numbers, such as 7 or 7,8,9", pytrace=False)
    folder = _folder_of(metafunc.definition.path)
    if "nightloop_folder" in metafunc.fixturenames:
        metafunc.parametrize("nightloop_folder", [folder], indirect=True, ids=[pytest.HIDDEN_PARAM])
    if "nightloop_seed" in metafunc.fixturenames and (runs := seeds or _pinned_and_fresh(folder)):
        metafunc.parametrize("nightloop_seed", runs, indirect=True)


def _pinned_and_fresh(folder: Path) -> list[Any]:
    events: dict[int | None, list[str]] = {}
    with suppress(ValueError, OSError):  # the test's set-up will say what is wrong
        for event, seed in ExportSettings.read(folder).seeds.items():
            events.setdefault(seed, []).append(event.replace("`", ""))
    events |= {None: ["a fresh seed"]} if events else {}
    return [pytest.param(seed, id=", ".join(names)) for seed, names in events.items()]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    play = item.stash.get(_PLAY, None)
    try:
        with _modules(_folder_of(item.path)).in_force():
            result = yield
    except Exception:
        if play:
            play.conclude_a_failure()
        raise
    else:
        if play:
            play.conclude()
        if play and os.environ.get(RECORD):
            play.end_film()
            for name, frame in play.film.files().items():
                file = Path(os.environ[RECORD], str(play.film.seed), name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(frame)
    finally:
        if play and play.meters.breaches:
            item.user_properties.append((GAME_BUG, play.meters.breaches[0].words))
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    play, folder = item.stash.get(_PLAY, None), _folder_of(item.path)
    if play and report.when == "teardown":
        for trace in item.stash[_OUTPUT].glob("trace*.zip"):
            redact_trace(trace, play.settings.access().private)
    if play and report.when == "call" and (findings := play.findings()):
        report.sections.append((_FINDINGS, "\n".join(findings)))
    elif not report.failed:
        return report
    private: list[str] = []
    with suppress(ValueError, OSError):  # which the report is about
        private = ExportSettings.read(folder).private_values()
    if play and report.failed and report.when != "teardown":
        words = explain(play, folder, item.stash[_OUTPUT], private)
        if add := getattr(report.longrepr, "addsection", None):  # which the JUnit file has too
            add("The play", words)
        else:
            report.sections.append(("The play", words))
    # Playwright's errors quote what was typed, and CI keeps the JUnit file.
    if (hidden := redact(report.longreprtext, private)) != report.longreprtext:
        report.longrepr = hidden
    report.sections[:] = [(title, redact(text, private)) for title, text in report.sections]
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """pytest shows the sections of a failed test by itself."""
    for report in terminalreporter.stats.get("passed", ()):
        for title, text in report.sections:
            if title == _FINDINGS:
                terminalreporter.write_sep("-", f"What {report.nodeid} read and checked")
                terminalreporter.write_line(text)
