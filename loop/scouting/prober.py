"""Tries inputs on the screens of a canvas, one at a time, starting afresh after each response."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from playwright.sync_api import Error

from loop.scouting.scout import Arrival, Response, Scout
from loop.scouting.screens import alike
from loop.scouting.spots import candidates, is_near
from loop.scouting.values import Action, Screen, Step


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
    def __init__(self, scout: Scout, before: Sequence[Step] = ()) -> None:
        """`before` leads to the first screen."""
        self._scout, self._before = scout, tuple(before)
        self.nodes: list[Node] = []
        self._at: Node | None = None

    def add(self, path: tuple[Step, ...], arrival: Arrival, is_here: bool = True) -> Node:
        scout = self._scout
        words = ", ".join(f'"{line.text}"' for line in arrival.screen.lines[:4]) or "no words"
        scout.host.tell(f"probing a screen with {words}")
        keep_out = scout.setup.browser.keep_out
        untried = candidates(arrival.screen, keep_out, scout.page_text(), scout.has_touch())
        self.nodes.append(node := Node(path, arrival, untried))
        self._at = node if is_here else None
        return node

    def try_next(self, node: Node) -> tuple[Action, Response, Arrival] | None:
        """The input, its response and where it led; or None when nothing happened."""
        scout, most = self._scout, self._scout.setup.browser.max_inputs
        if self._at is not node or scout.visit.inputs.count >= most:
            self.replay(node.path)
            scout.wait_for(node.arrival.screen)
            self._at, node.silent = node, []
            node.sights.append(scout.visit.game.look())
        if scout.visit.inputs.count >= most:  # the way here takes every input that is allowed
            node.untried.clear()
            return None
        action = node.untried.pop(0)
        node.tried += 1
        # A game may spend the first press of a visit on taking focus.
        for _ in range(1 if scout.visit.inputs.count else min(2, most)):
            try:
                if response := scout.response_to(action, node.arrival):
                    self._at = None  # a response has side effects
                    return action, response, scout.settle(self._is_back)
            except (AssertionError, Error):
                if scout.visit.canvas():
                    raise
                self._at = None
                node.exits.append(action)
                node.untried[:] = [a for a in node.untried if not _is_beside(a, action)]
                return None
            node.silent.append(action)
        return None

    def replay(self, path: Sequence[Step]) -> None:
        self._at = None
        self._scout.replay((*self._before, *path))

    def met_before(self, screen: Screen) -> Node | None:
        return next((node for node in self.nodes if alike(node.arrival.screen, screen)), None)

    def _is_back(self, seen: Screen) -> bool:
        # A round that has only just begun still looks like the screen that started it.
        return seen.wait_ms > 1000 and self.met_before(seen) is not None
