"""Tries inputs on a canvas's screens, the likeliest first, starting afresh after each response."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from playwright.sync_api import Error

from loop.kit import pixels
from loop.kit.regions import Edges, contains
from loop.tasks.browser.probe.navigator import Arrival, InputResponse, Navigator
from loop.tasks.browser.probe.screens import Action, Screen, Step, alike

_KEYS = ("Space", "Enter", "ArrowUp", "ArrowLeft", "ArrowRight", "ArrowDown", "d", "w")
_KEY_WORDS = {
    r"\bspace ?(bar)?\b|\bany key\b": "Space",
    r"(press|hit) \W?(enter|return)\b": "Enter",
    r"\barrow": "ArrowLeft",
    r"\b(up arrow|arrow ?keys)": "ArrowUp",
    r"\bwasd\b": "d",
}
_LETTER = re.compile(r"\b(?:press|hit) \W?([b-z]|a(?=\W? to))\b", re.IGNORECASE)
_DRAG_ENDS = ((0.2, 0.5), (0.5, 0.8), (0.8, 0.5), (0.5, 0.2))
_GRID = [
    Action(round((x + 0.5) / 12, 3), round((y + 0.5) / 7, 3))
    for y in reversed(range(7))
    for x in range(12)
]
_APART = 0.045
_LONG_HOLD_MS = 700


def _blobs(frame: bytes) -> list[Action]:
    """Patches whose colour stands out from what surrounds them, as buttons are drawn to."""
    from scipy import ndimage  # slow to import

    image = pixels.picture(frame)
    image.thumbnail((200, 200))
    colours = np.asarray(image, float)
    contrast = np.zeros(colours.shape[:2])
    for radius in (2.5, 4, 7):
        centre = ndimage.gaussian_filter(colours, (radius, radius, 0))
        surround = ndimage.gaussian_filter(colours, (2.5 * radius, 2.5 * radius, 0))
        contrast = np.maximum(contrast, np.linalg.norm(centre - surround, axis=2))
    rows, columns = np.nonzero((contrast == ndimage.maximum_filter(contrast, 9)) & (contrast > 12))
    peaks = sorted(zip(rows, columns, strict=True), key=lambda peak: -contrast[peak])
    return [_press((x + 0.5) / image.width, (y + 0.5) / image.height) for y, x in peaks]


def _press(x: float, y: float) -> Action:
    return Action(round(float(x), 3), round(float(y), 3))


def candidates(
    screen: Screen, keep_out: Sequence[Edges], page_text: str = "", touch: bool = False
) -> list[Action]:
    """`page_text` is the HTML around the canvas, which often names the keys."""
    blobs = _blobs(screen.frame)
    words = [_press((b[0] + b[2]) / 2, (b[1] + b[3]) / 2) for b in (n.box for n in screen.lines)]
    named = named_keys(" ".join([*(line.text for line in screen.lines), page_text]))
    keys = [Action(key=key) for key in _KEYS if key not in named]
    likely = [*(Action(key=key) for key in named), Action(), *blobs[:16], *keys[:2]]
    likely = _spread([*likely, *blobs[16:30], *words, *keys[2:]], keep_out)
    presses = [action for action in likely if not action.key]
    fingers = [replace(action, finger=True) for action in presses]
    held = [replace(action, hold_ms=_LONG_HOLD_MS) for action in presses]
    drags = [Action(to=end) for end in _DRAG_ENDS]
    drags = allowed([*drags, *(replace(drag, finger=True) for drag in drags[:2])], keep_out)
    grid = _spread([*likely, *_GRID], keep_out)[len(likely) :]
    chosen = [*likely, *held[:8], *fingers[:8], *drags, *grid, *held[8:16], *fingers[8:16]]
    # On a phone the two change places: fingers first, and the mouse as an afterthought.
    return [replace(a, finger=not a.finger) if touch and not a.key else a for a in chosen]


def is_last_resort(action: Action) -> bool:
    return action.to is not None or replace(action, finger=False) in _GRID


def is_near(a: Action, b: Action, times: float = 1) -> bool:
    return max(abs(a.x - b.x), abs(a.y - b.y)) < times * _APART


def named_keys(text: str) -> list[str]:
    named = [key for word, key in _KEY_WORDS.items() if re.search(word, text, re.IGNORECASE)]
    return [*named, *dict.fromkeys(key.lower() for key in _LETTER.findall(text))][:6]


def allowed(actions: Sequence[Action], keep_out: Sequence[Edges]) -> list[Action]:
    return [a for a in actions if not any(contains(r, *p) for r in keep_out for p in a.points)]


def _spread(actions: Sequence[Action], keep_out: Sequence[Edges]) -> list[Action]:
    chosen: list[Action] = []
    for action in allowed(actions, keep_out):
        if action.key or not any(not other.key and is_near(action, other) for other in chosen):
            chosen.append(action)
    return chosen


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

    def try_next(self, node: Node) -> tuple[Action, InputResponse, Arrival] | None:
        """The input, its response and where it led; or None when nothing happened."""
        navigator, most = self._navigator, self._navigator.setup.browser.max_inputs
        if self._at is not node or navigator.visit.inputs.count >= most:
            self.replay(node.path)
            navigator.wait_for(node.arrival.screen)
            self._at, node.silent = node, []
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
