"""A layout's setting, colours and type."""

from dataclasses import dataclass

from .variety import Variety

SANS = '"Liberation Sans", Arial, Helvetica, sans-serif'
WIDE = '"DejaVu Sans", Verdana, sans-serif'
SERIF = '"Liberation Serif", Georgia, "Times New Roman", serif'


@dataclass(frozen=True)
class Theme:
    """`pictures` and `prize` name drawings in static/pictures.js; hues are in degrees."""

    world: str
    title: str
    pictures: tuple[str, ...]
    prize: str
    hue: int
    spin_hue: int
    max_bet_hue: int
    spin_shape: str
    font: str
    site_hue: int
    site_dark: bool


def make_theme(vary: Variety) -> Theme:
    world = vary.one("reef", "desert", "space")
    if world == "reef":
        title = vary.one("Reef Riches", "Pearl Lagoon", "Deep Blue Gold", "Coral Cove")
        pictures, prize = ("shell", "star", "gem", "chest"), vary.one("fish", "fish", "shell")
        hue = vary.number(202, 170, 225)
    elif world == "desert":
        title = vary.one("Dune Fortune", "Golden Mirage", "Sultan's Vault", "Amber Sands")
        pictures, prize = ("coin", "moon", "gem", "crown"), vary.one("chest", "gem")
        hue = vary.number(350, 320, 375)
    else:
        title = vary.one("Nova Nights", "Orbit Jackpot", "Comet Cash", "Astro Gems")
        pictures, prize = ("moon", "star", "gem", "crown"), vary.one("planet", "star")
        hue = vary.number(262, 235, 295)
    spin_hue, max_bet_hue, *_ = vary.order(135, 24, 352, 205, 290)
    return Theme(
        world=world,
        title=title,
        pictures=tuple("bell" if picture == prize else picture for picture in pictures),
        prize=prize,
        hue=hue,
        spin_hue=spin_hue,
        max_bet_hue=max_bet_hue,
        spin_shape=vary.one("round", "round", "square"),
        font=vary.one(SANS, WIDE, SERIF),
        site_hue=vary.number(205, 0, 359),
        site_dark=vary.one(True, False),
    )
