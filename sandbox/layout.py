"""A layout: everything about the site and the game that its number decides."""

from dataclasses import dataclass

from .markup import Markup, make_markup
from .stage import Stage, make_stage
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
