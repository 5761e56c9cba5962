"""A browser study's files and task, for a command that changes nothing in git."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loop.notebook.repository import Repository
from loop.notebook.state import state_folder
from loop.records import Files
from loop.run.wiring import open_checkout
from loop.study.program import Study
from loop.study.settings import Browser
from loop.system.listener import Listener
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
