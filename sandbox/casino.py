"""The casino around the game: sign-in, consent, the lobby and its dead ends."""

import re
import secrets
from functools import partial

from .api import GameApi
from .layout import Layout
from .markup import STEPS, Notice
from .tokens import TokenStore
from .web import Refusal, Request, Response, Routes, View, redirect, render

SEED = re.compile(r"-?[0-9]{1,40}")


class Site:
    def __init__(
        self, layout: Layout, game: GameApi, *, username: str, password: str, outage: bool
    ) -> None:
        self._layout = layout
        self._markup = layout.markup
        self._game = game
        self._credentials = (username, password)
        self._outage = outage
        self._players: TokenStore[str] = TokenStore()

    def routes(self) -> Routes:
        markup = self._markup
        routes: Routes = {
            ("GET", "/"): self._enter,
            ("GET", markup.login_path): self._unavailable if self._outage else self._login_form,
            ("POST", markup.login_path): self._unavailable if self._outage else self._sign_in,
            ("GET", markup.logout_path): self._sign_out,
            ("GET", markup.lobby_path): self._private(self._lobby),
        }
        for notice in (*markup.menu, markup.reset, markup.policy):
            routes["GET", notice.path] = partial(self._notice, notice)
        for tile in markup.tiles:
            closed = partial(self._notice, Notice(tile.title, tile.path, tile.excuse))
            routes["GET", tile.path] = self._private(closed if tile.excuse else self._play)
        return routes

    def _player(self, request: Request) -> str | None:
        return self._players.get(request.cookie("player"))

    def _private(self, view: View) -> View:
        return lambda request: (
            view(request) if self._player(request) else redirect(self._markup.login_path)
        )

    def _page(self, request: Request, name: str, status: int = 200, **values: object) -> Response:
        # The banner follows a player who slips past it, so it is always answered before the game.
        due = name in STEPS[STEPS.index(self._markup.banner_step) :]
        return render(
            f"{name}.html",
            status,
            layout=self._layout,
            markup=self._markup,
            words=self._layout.site_words,
            player=self._player(request),
            ask_consent=due and not request.cookie("consent"),
            consent_cookie=request.cookie_name("consent"),
            **values,
        )

    def _enter(self, request: Request) -> Response:
        seed = request.query.get("seed", str(secrets.randbits(32)))
        if not SEED.fullmatch(seed):
            raise Refusal(400, "The seed must be a whole number, as in /?seed=7.")
        path = self._markup.lobby_path if self._player(request) else self._markup.login_path
        return redirect(path, request.set_cookie("seed", seed))

    def _login_form(self, request: Request) -> Response:
        return self._page(request, "login", refused=False)

    def _sign_in(self, request: Request) -> Response:
        form = request.form()
        username = form.get(self._markup.user_field, "")
        if (username, form.get(self._markup.password_field)) != self._credentials:
            return self._page(request, "login", 401, refused=True)
        token = self._players.add(username)
        return redirect(self._markup.lobby_path, request.set_cookie("player", token))

    def _sign_out(self, request: Request) -> Response:
        self._players.discard(request.cookie("player"))
        return redirect(self._markup.login_path)

    def _unavailable(self, request: Request) -> Response:
        notice = Notice("Sign-in is unavailable", "", "We are working on it. Please try later.")
        return self._page(request, "notice", 503, notice=notice)

    def _lobby(self, request: Request) -> Response:
        return self._page(request, "lobby")

    def _notice(self, notice: Notice, request: Request) -> Response:
        return self._page(request, "notice", notice=notice)

    def _play(self, request: Request) -> Response:
        saved = request.cookie("seed")
        seed = int(saved) if SEED.fullmatch(saved) else secrets.randbits(32)
        return self._page(request, "play", frame_url=self._game.launch(request, seed))
