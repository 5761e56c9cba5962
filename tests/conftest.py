import os

import pytest
from money import MoneySite
from playwright.sync_api import sync_playwright
from staging import Staging, ready_tasks

from loop.kit.browser import launch
from loop.models import KEY_VARIABLES


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the checks that take minutes")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="needs --slow"))


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test may reach a real service, or depend on the developer's git settings."""
    for name in (*KEY_VARIABLES, "GAME_USER", "GAME_PASSWORD", "NIGHTLOOP_STATE", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={os.devnull}")  # to inhibit sleep


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture
def site():
    with Staging() as site:
        yield site


@pytest.fixture
def ready_task_of():
    with ready_tasks() as start:
        yield start


@pytest.fixture
def slot():
    with MoneySite() as site:
        yield site
