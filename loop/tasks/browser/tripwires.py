"""Catches, while a test runs, the ways of faking the judge that no reading of its source shows."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from playwright.sync_api import Frame, Page, Route

from loop.kit.conditions import url_matches
from loop.tasks.browser.visit import Visit


def _seeds_in(url: str, template: str) -> set[str]:
    """What stands in this address after the words that come before `{seed}` in the study's."""
    if not (lead := re.search(r"([\w-]+[=/]?)\{seed\}", template)):
        return set()
    return set(re.findall(rf"(?<![\w-]){re.escape(lead[1])}(-?\d+)", url))


@contextmanager
def tripwires(visit: Visit, seed: int) -> Iterator[None]:
    judge, allowed = visit.settings.judge, visit.settings.allow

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
