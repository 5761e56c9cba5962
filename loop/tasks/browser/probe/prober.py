"""Tries inputs on the screens of a canvas, one at a time, starting afresh after each response."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from playwright.sync_api import Error

from loop.tasks.browser.probe.navigator import Arrival, Navigator, Response
from loop.tasks.browser.probe.screens import Action, Screen, Step, alike
from loop.tasks.browser.probe.spots import candidates, is_near


@dataclass(eq=False)
class Node:
    """A screen, the way to it, and what has been tried on it."""

    path: tuple[Step, ...]
    arrival: Arrival
    untried: list[Action]
    tried: int = 0
    dead_ends: int = 0
    silent: list[Action] = field(default_factory=list)  # since the page was last loaded
    exits: list[Action] = field(default_factory=list)  # after which the canvas was gone
    sights: list[bytes] = field(default_factory=list)  # of it, on later visits


def _is_beside(a: Action, b: Action) -> bool:
    return bool(a.points and b.points) and is_near(a, b)


class Prober:
    def __init__(self, navigator: Navigator, before: Sequence[Step] = ()) -> None:
        """`before` leads to the first screen."""
        self._navigator, self._before = navigator, tuple(before)
        self.nodes: list[Node] = []
        self._at: Node | None = None

    def add(self, path: tuple[Step, ...], arrival: Arrival, is_here: bool = True) -> Node:
        navigator = self._navigator
        words = ", ".join(f'"{line.text}"' for line in arrival.screen.lines[:4]) or "no words"
        navigator.host.tell(f"probing a screen with {words}")
        keep_out = navigator.setup.browser.keep_out
        untried = candidates(arrival.screen, keep_out, navigator.page_text(), navigator.has_touch())
        self.nodes.append(node := Node(path, arrival, untried))
        self._at = node if is_here else None
        return node

    def try_next(self, node: Node) -> tuple[Action, Response, Arrival] | None:
        """The input, its response and where it led; or None when nothing happened."""
        navigator, most = self._navigator, self._navigator.setup.browser.max_inputs
        if self._at is not node or navigator.visit.inputs.count >= most:
            self.replay(node.path)
            navigator.wait_for(node.arrival.screen)
            self._at, node.silent = node, []
            node.sights.append(navigator.visit.game.look())
        if navigator.visit.inputs.count >= most:  # the way here takes every input that is allowed
            node.untried.clear()
            return None
        action = node.untried.pop(0)
        node.tried += 1
        # A game may spend the first press of a visit on taking focus.
        for _ in range(1 if navigator.visit.inputs.count else min(2, most)):
            try:
                if response := navigator.response_to(action, node.arrival):
                    self._at = None  # a response has side effects
                    return action, response, navigator.settle(self._is_back)
            except (AssertionError, Error):
                if navigator.visit.canvas():
                    raise
                self._at = None
                node.exits.append(action)
                node.untried[:] = [a for a in node.untried if not _is_beside(a, action)]
                return None
            node.silent.append(action)
        return None

    def replay(self, path: Sequence[Step]) -> None:
        self._at = None
        self._navigator.replay((*self._before, *path))

    def met_before(self, screen: Screen) -> Node | None:
        return next((node for node in self.nodes if alike(node.arrival.screen, screen)), None)

    def _is_back(self, seen: Screen) -> bool:
        # A round that has only just begun still looks like the screen that started it.
        return seen.wait_ms > 1000 and self.met_before(seen) is not None
