"""A layout: everything about the site and the game that its number decides."""

import math
from dataclasses import dataclass

from .markup import Markup, make_markup
from .stage import Box, Stage, make_stage
from .theme import Theme, make_theme
from .variety import Variety
from .words import GameWords, SiteWords, make_game_words, make_site_words


@dataclass(frozen=True)
class Layout:
    theme: Theme
    stage: Stage
    markup: Markup
    site_words: SiteWords
    game_words: GameWords


def make_layout(number: int) -> Layout:
    theme = make_theme(Variety(number, "theme"))
    return Layout(
        theme=theme,
        stage=make_stage(Variety(number, "stage")),
        markup=make_markup(Variety(number, "markup"), theme),
        site_words=make_site_words(Variety(number, "site words")),
        game_words=make_game_words(Variety(number, "game words"), theme.prize),
    )


def meter_regions(number: int) -> dict[str, list[float]]:
    """A layout's `browser.meters`: left, top, right and bottom, in fractions of the canvas."""
    stage = make_layout(number).stage

    def region(box: Box) -> list[float]:
        xs = (box.x - box.w / 2) / stage.width, (box.x + box.w / 2) / stage.width
        ys = (box.y - box.h / 2) / stage.height, (box.y + box.h / 2) / stage.height
        # Rounded outward, so that no label is cut.
        return [
            *(math.floor(100 * side) / 100 for side in (xs[0], ys[0])),
            *(math.ceil(100 * side) / 100 for side in (xs[1], ys[1])),
        ]

    return {name: region(stage.boxes[name]) for name in ("balance", "bet", "win")}
