"""Searches the site's HTML for a way from the first page to the game's canvas."""

import heapq
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from playwright.sync_api import Error

from loop.scouting import moves
from loop.scouting.scout import Scout
from loop.scouting.values import Move

_ACCOUNT = ("username", "password")
_PAGES = 30
_Route = tuple[Move, ...]


def signs_in(route: _Route) -> bool:
    return any("secrets[" in line for move in route for line in move.code)


class RouteSearch:
    """Best first. Every page is reached afresh, so a route that is found also replays."""

    def __init__(self, scout: Scout, pages: int = _PAGES) -> None:
        """With no `pages`, it makes the moves that it is given and presses nothing else."""
        self._scout, self._pages = scout, pages
        self.wall: _Route = ()  # the way to a sign-in that was not passed, and its move
        self.refused = False  # the site did not take the secrets
        self.furthest: _Route = ()  # worth keeping even if no canvas is found

    def run(self, given: Sequence[Move]) -> _Route | None:
        scout, order = self._scout, count()
        self.furthest = self._working_part(given)
        if not self._pages:
            scout.let_page_load()
            self._note_wall(self.furthest)
            self.refused = signs_in(self.furthest) and scout.visit.asks_for_password()
            return self.furthest if self._has_canvas(patient=True) else None
        frontier: list[tuple[int, int, _Route]] = [(0, next(order), self.furthest)]
        seen: set[object] = set()
        for visited in range(self._pages):
            if not frontier:
                break
            cost, _, route = heapq.heappop(frontier)
            with suppress(Error):  # a move that cannot be made is a dead end
                if visited == 0:
                    scout.let_page_load()
                else:
                    scout.host.tell(f"trying: {route[-1].summary}")
                    scout.restart(route)
                    scout.let_page_load()
                route = self._clear_the_way(route)
                self._note_wall(route)
                page = scout.visit.page
                controls = scout.controls()
                if self._has_canvas(patient=not controls):
                    return route
                if self.refused and signs_in(route):
                    break  # each further page would send the same password again
                place = page.url.partition("?")[0], frozenset(c.words for c in controls)
                if place not in seen:
                    seen.add(place)
                    for more, lead in moves.leads(controls, page.url)[:12]:
                        onward = (*route, moves.following(lead))
                        heapq.heappush(frontier, (cost + more, next(order), onward))
        return None

    def _working_part(self, given: Sequence[Move]) -> _Route:
        """The champion's own opening statements, for as long as they work."""
        self._scout.restart(())
        for index, move in enumerate(given):
            try:
                self._scout.make(move)
            except Exception:  # anybody's code, failing in any way
                return tuple(given[:index])
        return tuple(given)

    def _note_wall(self, route: _Route) -> None:
        scout = self._scout
        if not self.wall and scout.visit.asks_for_password():
            move = moves.sign_in(scout.controls(), [*scout.setup.secrets] or _ACCOUNT)
            self.wall = (*route, move) if move else ()

    def _has_canvas(self, patient: bool) -> bool:
        if patient or len(self._scout.visit.page.frames) > 1:  # the game may still be loading
            with suppress(AssertionError):
                self._scout.visit.game.wait_for_canvas(4000)
        return self._scout.visit.canvas() is not None

    def _clear_the_way(self, route: _Route) -> _Route:
        for _ in range(6):
            move = self._dismiss(route) or self._sign_in(route)
            if move is None:
                break
            route = (*route, move)
            self.furthest = max(self.furthest, route, key=len)
        return route

    def _dismiss(self, route: _Route) -> Move | None:
        scout = self._scout
        buttons = moves.notice_buttons(scout.controls())
        tried = {button.words for button in buttons}
        for move in [moves.dismissal(button) for button in buttons[:4]]:
            path = scout.visit.page.url
            with suppress(Error):
                scout.make(move)
                scout.let_page_load()
                left = {c.words for c in moves.notice_buttons(scout.controls())}
                # A link out of the notice also makes it vanish, without answering it.
                is_link = "link" in move.code[0] and scout.visit.page.url != path
                if not tried <= left and not is_link and move not in route[-1:]:
                    return move
            scout.restart(route)
            scout.let_page_load()
        return None

    def _sign_in(self, route: _Route) -> Move | None:
        scout = self._scout
        done = signs_in(route)
        # A second wrong password is how accounts get locked.
        if self.refused or (done and not scout.visit.asks_for_password()):
            return None
        if scout.visit.canvas() and not scout.visit.asks_for_password():
            return None
        asked = scout.visit.asks_for_password()
        move = moves.sign_in(scout.controls(), list(scout.setup.secrets))
        if move is None:
            return None
        if not {line for earlier in route for line in earlier.code}.issuperset(move.code):
            scout.make(move)
            scout.let_page_load()
        elif not asked:
            return None
        if asked and scout.visit.asks_for_password():
            self.refused = True
            scout.host.tell("the site refused the sign-in; check browser.secrets")
            return None
        return move
