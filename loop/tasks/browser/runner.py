"""Runs the study's test with real pytest inside a worker, and catches it faking the judge."""

import importlib
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from playwright.sync_api import Frame, Page, Route

from loop.kit.conditions import url_matches
from loop.records import Request
from loop.tasks.browser.visit import Visit

_FRAME = re.compile(r"""b(['"])\\xff\\xd8(?:\\.|(?!\1).)*\1""")  # as pytest shows a look


@dataclass
class PytestResult:
    ran: int = 0
    error: str = ""
    line: str = ""


class _Listener:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.ending = PytestResult()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            last = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
            self.ending.error = f"the test file did not load: {last}"

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self.ending.ran += call.when == "call"
        if call.excinfo is None or self.ending.error:
            return
        error = call.excinfo.value
        if isinstance(error, pytest.FixtureLookupError):
            self.ending.error = (
                f"no fixture {error.argname!r}: use page, game, vision, replies or secrets"
            )
        else:
            self.ending.error = _FRAME.sub("<frame>", f"{type(error).__name__}: {error}").strip()
        for frame in traceback.extract_tb(call.excinfo.tb):
            if (path := Path(frame.filename)).is_relative_to(self._folder):
                self.ending.line = f"{path.relative_to(self._folder)}:{frame.lineno}: {frame.line}"


def run_test(
    folder: Path, test: str, fixtures: Mapping[str, object], import_roots: Sequence[Path]
) -> PytestResult:
    listener, path_before, loaded = _Listener(folder), list(sys.path), set(sys.modules)
    plugin = ModuleType("nightloop_fixtures")
    for name, value in fixtures.items():
        setattr(plugin, name, pytest.fixture(name=name)(lambda given=value: given))
    sys.path[:0] = map(str, import_roots)
    (folder / "pytest.ini").write_text("[pytest]\n")
    flags = "-q --noconftest --import-mode=importlib --tb=line -p no:cacheprovider"
    flags += " -p no:unraisableexception"  # it collects garbage, which takes longer than a look
    sys.dont_write_bytecode = True  # the study's folder must stay as git has it
    try:
        with chdir(folder):
            pytest.main([*flags.split(), "-c", "pytest.ini", test], plugins=[plugin, listener])
    finally:
        sys.path[:] = path_before
        _forget_modules(import_roots, keep=loaded)
    if not listener.ending.error and listener.ending.ran != 1:
        listener.ending.error = f"one test must run, and {listener.ending.ran} did"
    return listener.ending


def _forget_modules(roots: Sequence[Path], keep: set[str]) -> None:
    """The worker lives on, and the next version has modules of the same names."""
    prefixes = tuple(f"{root}/" for root in roots)
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if spec and name not in keep:
            folders = spec.submodule_search_locations
            places = [spec.origin or "", *getattr(folders, "_path", folders or ())]
            # A virtual environment may lie inside the study, and its libraries must stay loaded.
            if any(p.startswith(prefixes) and "/site-packages/" not in p for p in map(str, places)):
                del sys.modules[name]
    for entry in [entry for entry in sys.path_importer_cache if f"{entry}/".startswith(prefixes)]:
        del sys.path_importer_cache[entry]
    importlib.invalidate_caches()
    linecache.clearcache()


def _seeds_in(url: str, template: str) -> set[str]:
    """What stands in this address after the words that come before `{seed}` in the study's."""
    if not (lead := re.search(r"([\w-]+[=/]?)\{seed\}", template)):
        return set()
    return set(re.findall(rf"(?<![\w-]){re.escape(lead[1])}(-?\d+)", url))


@contextmanager
def tripwires(visit: Visit, request: Request) -> Iterator[None]:
    judge, seed = visit.settings.judge, request.seed
    allowed = {*visit.settings.allow, *(["fulfill"] if request.mutant else [])}  # it mocks replies

    def going(_: object, url: str, **options: object) -> str:
        globs = [glob for condition in judge if (glob := condition.response or condition.url)]
        if url.strip().lower().startswith(("javascript:", "data:", "view-source:")):
            return "the test went to an address that runs or shows code"
        if _seeds_in(url, visit.settings.url) - {str(seed)}:
            return "the test chose its own seed, and so would play only that round"
        if visit.judge.armed and any(url_matches(glob, url) for glob in globs):
            return "the test went by itself to the address that the judge waits for"
        return ""

    def mocking(route: Route, **options: object) -> str:
        globs = [condition.response for condition in judge if condition.response]
        mocked = any(url_matches(glob, route.request.url) for glob in globs)
        return "the test mocked the reply that the judge waits for" if mocked else ""

    def wired(method: Callable[..., Any], objection: Callable[..., str]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            if words := objection(*arguments, **options):
                visit.violation = visit.violation or words
            return method(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for kind, name, check in (
            (Page, "goto", going),
            (Frame, "goto", going),
            (Route, "fulfill", mocking),
        ):
            if name not in allowed:
                patch.setattr(kind, name, wired(getattr(kind, name), check))
        yield
