"""Searches the canvas for inputs that lead from a screen to the judge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from loop.coders.explorer.plan import Action, Screen, Step
from loop.coders.explorer.scout import Arrival, Scout
from loop.coders.explorer.screens import alike
from loop.coders.explorer.spots import candidates
from loop.kit import pixels

_BATCH = 24  # inputs tried on one screen before the others get a turn
_DEEPEST = 6


@dataclass
class _Node:
    path: tuple[Step, ...]
    arrival: Arrival
    untried: list[Action]
    tried: int = 0
    dead_ends: int = 0
    silent: list[Action] = field(default_factory=list)  # since the page was last loaded

    @property
    def cost(self) -> tuple[int, int]:
        return self.tried // _BATCH + self.dead_ends, -len(self.path)


class CanvasSearch:
    def __init__(
        self, scout: Scout, before: Sequence[Step], rejoins: Callable[[Screen], bool]
    ) -> None:
        """`before` leads to the screen. One that `rejoins` the plan is as good as the judge."""
        self._scout, self._before, self._rejoins = scout, tuple(before), rejoins
        self._nodes: list[_Node] = []
        self._at: _Node | None = None

    def run(self, start: Arrival) -> tuple[tuple[Step, ...], Arrival] | None:
        self._at = self._add((), start)
        while waiting := [node for node in self._nodes if node.untried]:
            node = min(waiting, key=lambda node: node.cost)
            if found := self._probe(node):
                step, arrival = found
                if arrival.judged or self._rejoins(arrival.screen):
                    return self._shortened((*node.path, step), arrival)
                if len(node.path) < _DEEPEST:
                    # A screen that gave way at once is likely a title, with nothing else on it.
                    node.dead_ends += node.tried == 1
                    self._at = self._add((*node.path, step), arrival)
        return None

    def _add(self, path: tuple[Step, ...], arrival: Arrival) -> _Node:
        words = ", ".join(f'"{line.text}"' for line in arrival.screen.lines[:4]) or "no words"
        self._scout.host.tell(f"probing a screen with {words}")
        node = _Node(path, arrival, candidates(arrival.screen, self._scout.setup.browser.keep_out))
        self._nodes.append(node)
        return node

    def _probe(self, node: _Node) -> tuple[Step, Arrival] | None:
        """Tries the node's next input. Gives the step when it leads somewhere new."""
        scout, screen = self._scout, node.arrival.screen
        if self._at is not node or scout.visit.inputs.count + 2 > scout.setup.browser.max_inputs:
            self._go_to(node)
        action = node.untried.pop(0)
        node.tried += 1
        # A game may spend the first press of a visit on taking focus.
        for _ in range(1 if scout.visit.inputs.count else 2):
            if scout.responds(action, node.arrival.idle):
                break
            node.silent.append(action)
        else:
            return None
        self._at = None  # a response has side effects, so the next probe starts afresh
        arrival = scout.settle(lambda seen: self._met_before(seen) is not None and self._calm(seen))
        if not arrival.judged and (earlier := self._met_before(arrival.screen)):
            # A screen that only leads back is a dialog, such as the rules.
            node.dead_ends += 2 * (earlier is not node and len(earlier.path) < len(node.path))
            return None
        silent = list(node.silent)
        if not silent:
            return Step(screen, (action,), probes=node.tried), arrival
        for needed in dict.fromkeys([(), (silent[0],), tuple(silent)]):
            step = Step(screen, (*needed, action), probes=node.tried)
            if again := self._repeats((*node.path, step), arrival):
                return step, again
        return None

    def _calm(self, seen: Screen) -> bool:
        """A round that has only just begun still looks like the screen that started it."""
        return seen.wait_ms > 1000

    def _met_before(self, screen: Screen) -> _Node | None:
        return next((node for node in self._nodes if alike(node.arrival.screen, screen)), None)

    def _go_to(self, node: _Node) -> None:
        self._scout.replay((*self._before, *node.path))
        self._scout.wait_for(node.arrival.screen)
        self._at, node.silent = node, []

    def _repeats(self, path: tuple[Step, ...], wanted: Arrival) -> Arrival | None:
        self._scout.replay((*self._before, *path))
        arrival = self._scout.settle(lambda seen: not wanted.judged and alike(wanted.screen, seen))
        if wanted.judged or arrival.judged:
            return arrival if arrival.judged else None
        if alike(wanted.screen, arrival.screen):
            # The first sight of it was longer, and so knows its idle motion better.
            return wanted
        return None if self._met_before(arrival.screen) else arrival

    def _shortened(self, path: tuple[Step, ...], end: Arrival) -> tuple[tuple[Step, ...], Arrival]:
        """Drops needless steps that barely changed the screen, such as a change of setting."""
        for index in reversed(range(len(path) - 1)):
            step, following = path[index : index + 2]
            if pixels.difference(step.screen.frame, following.screen.frame) < 0.1:
                merged = Step(step.screen, following.actions, probes=step.probes + following.probes)
                shorter = (*path[:index], merged, *path[index + 2 :])
                again = self._repeats(shorter, end)
                if again and (again.judged or self._rejoins(again.screen)):
                    path, end = shorter, again
                elif not end.judged:
                    self._repeats(path, end)  # the caller plays on from there
        return path, end
