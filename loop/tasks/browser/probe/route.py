"""The way through a site's HTML to the game's canvas: read from a test, or searched for."""

import ast
import heapq
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from playwright.sync_api import Error

from loop.records import Files
from loop.tasks.browser.probe import moves
from loop.tasks.browser.probe.navigator import Navigator
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.version import test_functions, test_paths

_ACCOUNT = ("username", "password")
_PAGES = 30
_Route = tuple[Move, ...]
_NEW_TAB = Move(
    "Go on in the tab that opened",
    "The last control opened another tab.",
    ("page.wait_for_timeout(1000)", "page = game.tab()"),
)


def signs_in(route: _Route) -> bool:
    return any("secrets[" in line for move in route for line in move.code)


class RouteSearch:
    """Best first. Every page is reached afresh, so a route that is found also replays."""

    def __init__(self, navigator: Navigator, pages: int = _PAGES) -> None:
        """With no `pages`, it makes the moves that it is given and presses nothing else."""
        self._navigator, self._pages = navigator, pages
        self.wall: _Route = ()  # the way to a sign-in that was not passed, and its move
        self.refused = False  # the site did not take the secrets
        self.furthest: _Route = ()  # worth keeping even if no canvas is found

    def run(self, given: Sequence[Move]) -> _Route | None:
        navigator, order = self._navigator, count()
        self.furthest = self._working_part(given)
        if not self._pages:
            navigator.let_page_load()
            self._note_wall(self.furthest)
            self.refused = signs_in(self.furthest) and navigator.visit.asks_for_password()
            return self.furthest if self._has_canvas(patient=True) else None
        frontier: list[tuple[int, int, _Route]] = [(0, next(order), self.furthest)]
        seen: set[object] = set()
        for visited in range(self._pages):
            if not frontier:
                break
            cost, _, route = heapq.heappop(frontier)
            with suppress(Error):  # a move that cannot be made is a dead end
                if visited == 0:
                    navigator.let_page_load()
                else:
                    navigator.host.tell(f"trying: {route[-1].summary}")
                    navigator.restart(route)
                    navigator.let_page_load()
                route = self._clear_the_way(route)
                self._note_wall(route)
                page = navigator.page
                controls = navigator.controls()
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
        self._navigator.restart(())
        for index, move in enumerate(given):
            try:
                self._navigator.make(move)
            except Exception:  # anybody's code, failing in any way
                return tuple(given[:index])
        return tuple(given)

    def _note_wall(self, route: _Route) -> None:
        navigator = self._navigator
        if not self.wall and navigator.visit.asks_for_password():
            move = moves.sign_in(navigator.controls(), [*navigator.setup.secrets] or _ACCOUNT)
            self.wall = (*route, move) if move else ()

    def _has_canvas(self, patient: bool) -> bool:
        if patient or len(self._navigator.page.frames) > 1:  # the game may still be loading
            with suppress(AssertionError):
                self._navigator.visit.game.wait_for_canvas(4000)
        return self._navigator.visit.canvas() is not None

    def _clear_the_way(self, route: _Route) -> _Route:
        for _ in range(6):
            move = self._change_tab() or self._dismiss(route) or self._sign_in(route)
            if move is None:
                break
            route = (*route, move)
            self.furthest = max(self.furthest, route, key=len)
        return route

    def _change_tab(self) -> Move | None:
        if not self._navigator.is_in_another_tab:
            return None
        self._navigator.make(_NEW_TAB)
        return _NEW_TAB

    def _dismiss(self, route: _Route) -> Move | None:
        navigator = self._navigator
        buttons = moves.notice_buttons(navigator.controls())
        tried = {button.words for button in buttons}
        for move in [moves.dismissal(button) for button in buttons[:4]]:
            path = navigator.page.url
            with suppress(Error):
                navigator.make(move)
                navigator.let_page_load()
                left = {c.words for c in moves.notice_buttons(navigator.controls())}
                # A link out of the notice also makes it vanish, without answering it.
                is_link = "link" in move.code[0] and navigator.page.url != path
                if not tried <= left and not is_link and move not in route[-1:]:
                    return move
            navigator.restart(route)
            navigator.let_page_load()
        return None

    def _sign_in(self, route: _Route) -> Move | None:
        navigator = self._navigator
        done = signs_in(route)
        # A second wrong password is how accounts get locked.
        if self.refused or (done and not navigator.visit.asks_for_password()):
            return None
        if navigator.visit.canvas() and not navigator.visit.asks_for_password():
            return None
        asked = navigator.visit.asks_for_password()
        move = moves.sign_in(navigator.controls(), list(navigator.setup.secrets))
        if move is None:
            return None
        if not {line for earlier in route for line in earlier.code}.issuperset(move.code):
            navigator.make(move)
            navigator.let_page_load()
        elif not asked:
            return None
        if asked and navigator.visit.asks_for_password():
            self.refused = True
            navigator.host.tell("the site refused the sign-in; check browser.secrets")
            return None
        return move


def test_name(files: Files) -> str:
    return test_functions(ast.parse(files[test_paths(files)[0]]))[0].name


def opening_moves(files: Files) -> tuple[Move, ...]:
    """The test's first statements, for as long as they deal only with the page."""
    source = files[test_paths(files)[0]]
    moves = []
    for statement in test_functions(ast.parse(source))[0].body:
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        is_on_the_page = isinstance(statement, ast.Expr) and names <= {"page", "secrets"}
        if not (is_on_the_page or ast.unparse(statement) in _NEW_TAB.code):
            break
        if names:
            text = ast.get_source_segment(source.decode(errors="replace"), statement)
            moves.append(Move("", "", (text or ast.unparse(statement),)))
    return tuple(moves)
