"""Maps what responds on the first screens of a canvas, and to which kind of input."""

from dataclasses import dataclass, field, replace

from playwright.sync_api import Error

from loop.kit.conditions import Condition
from loop.kit.regions import contains
from loop.tasks.browser.probe.navigator import (
    Arrival,
    InputResponse,
    Navigator,
    OutOfInputs,
    OutOfTime,
)
from loop.tasks.browser.probe.prober import Node, Prober, is_last_resort, is_near
from loop.tasks.browser.probe.screens import Action, Screen, Step, alike

_SCREENS = 3
_AT_REST = 0.005
_FAR_APART = ((0.2, 0.25), (0.8, 0.7))


@dataclass(frozen=True)
class Spot:
    action: Action
    response: InputResponse
    twice: bool  # it did nothing the first time, as when a game takes focus
    heard: tuple[Condition, ...]  # from the server, until the canvas came to rest
    judged: bool
    end: Screen
    leads_to: int | None  # a screen of the map
    anywhere: bool = False


@dataclass
class Sheet:
    """One screen of the map."""

    screen: Screen
    path: tuple[Step, ...]
    spots: list[Spot] = field(default_factory=list)
    silent: list[Action] = field(default_factory=list)
    exits: list[Action] = field(default_factory=list)
    untried: int = 0
    passes: bool = False  # it goes on to another screen with no input

    @property
    def way(self) -> tuple[Action, ...]:
        return tuple(action for step in self.path for action in step.actions)


@dataclass
class Map:
    sheets: list[Sheet] = field(default_factory=list)
    inputs: int = 0
    cut_short: str = ""  # why


class Mapper:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator, self._prober, self._map = navigator, Prober(navigator), Map()
        navigator.stops_at_the_judge = False

    def run(self) -> Map:
        """From the canvas as it stands."""
        try:
            self._add((), self._navigator.settle())
            for node, sheet in zip(self._prober.nodes, self._map.sheets, strict=True):  # they grow
                self._cover(node, sheet)
        except (OutOfInputs, OutOfTime, Error, AssertionError) as reason:
            self._map.cut_short = str(reason).partition("\n")[0]
        for node, sheet in zip(self._prober.nodes, self._map.sheets, strict=False):
            sheet.untried = len(node.untried)
        self._map.inputs = self._navigator.sent
        return self._map

    def _add(self, path: tuple[Step, ...], arrival: Arrival) -> int:
        self._prober.add(path, arrival, is_here=not path)
        self._map.sheets.append(Sheet(arrival.screen, path))
        return len(self._map.sheets) - 1

    def _cover(self, node: Node, sheet: Sheet) -> None:
        while node.untried:
            if (spot := self._try(node, sheet)) is None:
                continue
            sheet.spots.append(spot)
            if self._responds_anywhere(node, sheet, spot.action):
                sheet.spots[-1] = spot = replace(spot, anywhere=True)
            node.untried[:] = [a for a in node.untried if not _is_settled_by(a, spot)]

    def _try(self, node: Node, sheet: Sheet) -> Spot | None:
        action = node.untried[0]
        if (found := self._prober.try_next(node)) is None:
            (sheet.exits if action in node.exits else sheet.silent).append(action)
            return None
        _, response, arrival = found
        heard, age = self._navigator.heard_since_input(node.arrival), self._navigator.age
        twice, known = node.silent[-1:] == [action], self._prober.met_before(arrival.screen)
        if known is None and not heard and self._comes_by_itself(node, arrival, age):
            self._go_on(node, sheet, arrival.screen)
            return None
        leads_to = None if known is None else self._prober.nodes.index(known)
        if known is None and len(self._map.sheets) < _SCREENS and not _is_repeat(sheet, arrival):
            step = Step(node.arrival.screen, (action,) * (1 + twice))
            leads_to = self._add((*node.path, step), arrival)
        if arrival.idle.broken_by(response.frame):  # it paused, and then went on
            response = replace(response, moving=True)
        judged = arrival.judged and not node.arrival.judged
        return Spot(action, response, twice, heard, judged, arrival.screen, leads_to)

    def _comes_by_itself(self, node: Node, arrival: Arrival, age: float) -> bool:
        """A round that is under way ends whatever is pressed. So it is tried with no input."""
        if not (node.path and node.arrival.screen.drift > _AT_REST):
            return False
        self._prober.replay(node.path)
        self._navigator.visit.game.wait((age - self._navigator.age) * 1000)
        return alike(
            self._navigator.settle(lambda s: alike(arrival.screen, s)).screen, arrival.screen
        )

    def _go_on(self, node: Node, sheet: Sheet, end: Screen) -> None:
        node.untried.clear()
        sheet.passes = True
        index = self._prober.nodes.index(node)
        for earlier in self._map.sheets:
            earlier.spots[:] = [
                replace(spot, end=end) if spot.leads_to == index else spot for spot in earlier.spots
            ]

    def _responds_anywhere(self, node: Node, sheet: Sheet, action: Action) -> bool:
        if action.key or action.to or any(spot.action.points for spot in sheet.spots[:-1]):
            return False
        keep_out = self._navigator.setup.browser.keep_out
        places = [p for p in _FAR_APART if not any(contains(region, *p) for region in keep_out)]
        others = [replace(action, x=x, y=y) for x, y in places]
        for other in others:
            node.untried.insert(0, other)
            if not self._prober.try_next(node):
                return False
        return bool(others)


def _is_repeat(sheet: Sheet, arrival: Arrival) -> bool:
    """A game in play never looks the same twice, and one sheet of it is enough."""
    seen = [sheet.screen, *(spot.end for spot in sheet.spots if spot.leads_to is not None)]
    in_play = seen[0 if sheet.way else 1 :]
    return not arrival.screen.lines and any(not screen.lines for screen in in_play)


def _is_settled_by(action: Action, spot: Spot) -> bool:
    if action.key:
        return False
    # Once anything has responded, the slow and blind tries are not worth their inputs.
    near = bool(spot.action.points) and is_near(action, spot.action, 2)
    return spot.anywhere or near or is_last_resort(action)
