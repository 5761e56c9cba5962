"""Searches the canvas for inputs that lead from a screen to the judge."""

from collections.abc import Callable, Sequence

from loop.kit import pixels
from loop.tasks.browser.probe.navigator import Arrival, Navigator
from loop.tasks.browser.probe.prober import Node, Prober
from loop.tasks.browser.probe.screens import Screen, Step, alike

_BATCH = 24  # inputs tried on one screen before the others get a turn
_DEEPEST = 6


def _cost(node: Node) -> tuple[int, int]:
    return node.tried // _BATCH + node.dead_ends, -len(node.path)


class CanvasSearch:
    def __init__(
        self, navigator: Navigator, before: Sequence[Step], rejoins: Callable[[Screen], bool]
    ) -> None:
        """`before` leads to the screen. One that `rejoins` the plan is as good as the judge."""
        self._navigator, self._prober, self._rejoins = navigator, Prober(navigator, before), rejoins

    def run(self, start: Arrival) -> tuple[tuple[Step, ...], Arrival] | None:
        self._prober.add((), start)
        while waiting := [node for node in self._prober.nodes if node.untried]:
            node = min(waiting, key=_cost)
            if found := self._probe(node):
                step, arrival = found
                if arrival.judged or self._rejoins(arrival.screen):
                    return self._shortened((*node.path, step), arrival)
                if len(node.path) < _DEEPEST:
                    # A screen that gave way at once is likely a title, with nothing else on it.
                    node.dead_ends += node.tried == 1
                    self._prober.add((*node.path, step), arrival)
        return None

    def _probe(self, node: Node) -> tuple[Step, Arrival] | None:
        """Tries the node's next input. Gives the step when it leads somewhere new."""
        if (found := self._prober.try_next(node)) is None:
            return None
        action, _, arrival = found
        if not arrival.judged and (earlier := self._prober.met_before(arrival.screen)):
            # A screen that only leads back is a dialog, such as the rules.
            node.dead_ends += 2 * (earlier is not node and len(earlier.path) < len(node.path))
            return None
        screen, silent = node.arrival.screen, list(node.silent)
        if not silent:
            return Step(screen, (action,), probes=node.tried), arrival
        for needed in dict.fromkeys([(), (silent[0],), tuple(silent)]):
            step = Step(screen, (*needed, action), probes=node.tried)
            if again := self._repeats((*node.path, step), arrival):
                return step, again
        return None

    def _repeats(self, path: tuple[Step, ...], wanted: Arrival) -> Arrival | None:
        self._prober.replay(path)
        arrival = self._navigator.settle(
            lambda seen: not wanted.judged and alike(wanted.screen, seen)
        )
        if wanted.judged or arrival.judged:
            return arrival if arrival.judged else None
        if alike(wanted.screen, arrival.screen):
            # The first sight of it was longer, and so knows its idle motion better.
            return wanted
        return None if self._prober.met_before(arrival.screen) else arrival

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
