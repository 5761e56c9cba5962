"""A pytest plugin that opens a promoted test at the address of an oracle's game.

An export carries the kit of the version that wrote it, and `--base-url` keeps the test's own path.
So this changes the one thing that every kit has: the value of the `nightloop_settings` fixture.
"""

from collections.abc import Generator
from typing import Any
from urllib.parse import urlsplit

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--game-url")
    parser.addoption("--game-host", action="append", help="One of the oracle's allow_hosts.")


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, Any, Any]:
    value = yield
    if fixturedef.argname == "nightloop_settings":
        option, settings = request.config.option, vars(value)  # which are frozen
        settings["url"] = with_query_of(value.url, option.game_url)
        if option.game_host:
            settings["allow_hosts"] = tuple(option.game_host)
    return value


def with_query_of(test_url: str, game_url: str) -> str:
    """The game's address, with the test's parameters that it lacks, such as `seed={seed}`."""
    game = urlsplit(game_url)
    pairs = [pair for pair in game.query.split("&") if pair]
    names = {"", *(pair.partition("=")[0] for pair in pairs)}
    pairs += [p for p in urlsplit(test_url).query.split("&") if p.partition("=")[0] not in names]
    return game._replace(query="&".join(pairs)).geturl()
