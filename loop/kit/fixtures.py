"""The four pytest fixtures of a study's test, as a plugin around one open page."""

from collections.abc import Mapping

import pytest
from playwright.sync_api import Page

from .game import Game
from .vision.fixture import GameVision


class Secrets(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise LookupError(f"no secret named {name!r}; the study has: {', '.join(self) or 'none'}")

    def __repr__(self) -> str:
        return f"<secrets {', '.join(self)}>"


class Fixtures:
    def __init__(
        self, page: Page, game: Game, vision: GameVision, secrets: Mapping[str, str]
    ) -> None:
        self._page, self._game, self._vision, self._secrets = page, game, vision, secrets

    @pytest.fixture
    def page(self) -> Page:
        return self._page

    @pytest.fixture
    def game(self) -> Game:
        return self._game

    @pytest.fixture
    def vision(self) -> GameVision:
        return self._vision

    @pytest.fixture
    def secrets(self) -> Secrets:
        return Secrets(self._secrets)
