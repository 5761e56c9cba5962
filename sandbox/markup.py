"""A layout's pages: their paths, their elements and the lobby's contents."""

import re
from dataclasses import dataclass

from .theme import Theme
from .variety import Variety

STEPS = ("login", "lobby", "play")
OTHER_GAMES = (
    "Midnight Roulette",
    "Lucky Sevens",
    "Blackjack Royale",
    "Frost Peak",
    "Jade Garden",
    "Wild Orchard",
    "Thunder Keno",
)
EXCUSES = (
    "This game is coming soon.",
    "This game is closed for maintenance.",
    "This game is not available in your region.",
)


@dataclass(frozen=True)
class Notice:
    """A page that leads nowhere."""

    title: str
    path: str
    text: str


@dataclass(frozen=True)
class Tile:
    """A game in the lobby. Only the playable one has no excuse."""

    title: str
    path: str
    excuse: str
    hue: int
    badge: str


@dataclass(frozen=True)
class Markup:
    login_path: str
    logout_path: str
    lobby_path: str
    frame_path: str
    user_field: str
    user_id: str
    user_type: str
    password_field: str
    password_id: str
    labels: str
    submit: str
    remember: bool
    search: bool
    banner: str
    banner_id: str
    banner_step: str
    banner_control: str
    banner_answers: list[str]
    tile_control: str
    frame_id: str
    canvas_id: str
    frame_align: str
    tiles: list[Tile]
    menu: list[Notice]
    reset: Notice
    policy: Notice


def make_markup(vary: Variety, theme: Theme) -> Markup:
    return Markup(
        login_path=vary.one("/login", "/signin", "/account/enter", "/auth", "/members"),
        logout_path=vary.one("/logout", "/signout", "/account/leave"),
        lobby_path=vary.one("/lobby", "/casino", "/home", "/library"),
        frame_path=vary.one("/game", "/client/index.html", "/embed", "/launcher"),
        user_field=vary.one("username", "login", "identifier", "account"),
        user_id=vary.name("username", "login-name", "field-1"),
        user_type=vary.one("text", "email"),
        password_field=vary.one("password", "pass", "pwd", "secret"),
        password_id=vary.name("password", "login-key", "field-2"),
        labels=vary.one("for", "wrapped", "placeholder", "aria"),
        submit=vary.one("button", "input", "link"),
        remember=vary.one(False, True),
        search=vary.one(False, False, True),
        banner=vary.one("bar", "modal", "dialog", "corner"),
        banner_id=vary.name("consent", "cookie-notice", "cmp", "privacy-prompt"),
        banner_step=vary.one("lobby", "login", "play"),
        banner_control=vary.one("button", "link"),
        banner_answers=vary.order("reject", "accept"),
        tile_control=vary.one("card", "link", "button"),
        frame_id=vary.name("game-frame", "client", "launcher"),
        canvas_id=vary.name("game", "stage", "view"),
        frame_align=vary.one("center", "start", "end"),
        tiles=_tiles(vary, theme),
        menu=vary.order(
            _notice(vary.one("Promotions", "Offers", "Rewards"), "There are no offers today."),
            _notice(vary.one("Help", "Support", "FAQ"), "Every game here uses play money."),
        ),
        reset=_notice(vary.one("Forgot password?", "Trouble signing in?"), "Ask the site's owner."),
        policy=_notice(
            vary.one("Cookie policy", "Learn more", "Privacy details"),
            "Cookies keep you signed in and remember this choice. Nothing is shared.",
        ),
    )


def _tiles(vary: Variety, theme: Theme) -> list[Tile]:
    folder = vary.one("/games", "/play", "/slots", "/g")
    titles = vary.order(*OTHER_GAMES)[: vary.number(3, 3, 5)]
    titles.insert(vary.number(1, 0, len(titles)), theme.title)
    return [
        Tile(
            title=title,
            path=folder + _path(title),
            excuse="" if title == theme.title else vary.one(*EXCUSES),
            hue=theme.hue if title == theme.title else vary.number(330 + 75 * place, 0, 359),
            badge=vary.one("", "", "New", "Hot"),
        )
        for place, title in enumerate(titles)
    ]


def _notice(title: str, text: str) -> Notice:
    return Notice(title, _path(title), text)


def _path(title: str) -> str:
    return "/" + "-".join(re.findall(r"[a-z]+", title.lower().replace("'", "")))
