"""Searches past a game's opening screens for an action that can be repeated."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.kit import pixels
from loop.system.text import one_line
from loop.tasks.browser.probe import labels
from loop.tasks.browser.probe.approach import Approach, approaching
from loop.tasks.browser.probe.navigator import Navigator, OutOfInputs, OutOfTime
from loop.tasks.browser.probe.prober import is_near
from loop.tasks.browser.probe.rounds import Round, play, plays_out, repeats, usual_cells
from loop.tasks.browser.probe.screens import (
    Action,
    Move,
    Screen,
    Step,
    alike,
    common_lines,
    idle_of,
)
from loop.tasks.browser.probe.watching import NeedsAnotherClock, Response, Watcher
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.webgl import draws_less_when_smaller

SECONDS = 300
# Of the time and the inputs. The rest is for playing what was found.
_SEARCHING, _SEARCHING_AGAIN = 0.7, 0.85
_BATCH = 10  # inputs tried on one screen before the others get a turn
_LIKELY = 3  # batches, after which a mere move will do
_DEEPEST, _MOST_REPEATS = 6, 7
_SLIGHT = 0.01  # of the canvas
_IN_PLAY_TRIES = 8  # before a game that runs by itself is begun again


@dataclass
class Scouted:
    first: Screen | None = None
    round: Round | None = None
    opening: tuple[Step, ...] = ()  # with no round, the steps that led furthest
    furthest: Screen | None = None
    inputs: int = 0
    is_virtual: bool = False
    cut_short: str = ""  # why
    wants_a_smaller_window: bool = False  # and so nothing was searched


@dataclass(eq=False)
class _Node:
    path: tuple[Step, ...]
    screen: Screen
    delay: int = 0  # batches that the other screens get first
    is_onward: bool = True  # each step to it was one that the game offered, or the first
    offered: list[Action] = field(default_factory=list)
    untried: list[Action] = field(default_factory=list)
    tried: int = 0
    suspects: list[tuple[Action, ...]] = field(default_factory=list)  # for its last step

    def offers(self, action: Action) -> bool:
        """A screen that gives way to the first try is likely a title."""
        return action in self.offered or self.tried == 1

    @property
    def turn(self) -> tuple[int, int]:
        return self.tried // _BATCH + self.delay, -len(self.path)


class Scout:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator, self._watcher = navigator, Watcher(navigator)
        self._seconds = navigator.seconds_left
        self._nodes: list[_Node] = []
        self._lesser: list[Round] = []  # moves, and games that run to an end
        self._at: _Node | None = None
        self._ignored: list[Action] = []  # since the last load or step

    def run(self) -> Scouted:
        navigator = self._navigator
        found = self._on_one_clock(_SEARCHING)
        # A game may keep a time that is not stepped, such as a worker's or its music's.
        if navigator.is_virtual and not found.round and self._may_go_on(_SEARCHING_AGAIN):
            navigator.is_virtual = False
            again = self._on_one_clock(_SEARCHING_AGAIN)
            found = again if again.round or (again.opening and not found.opening) else found
        return replace(found, inputs=navigator.sent)

    def _on_one_clock(self, share: float) -> Scouted:
        found = Scouted()
        try:
            while True:
                with suppress(NeedsAnotherClock):
                    found.round = self._search(share) or self._best_of_the_lesser()
                    break
        except (OutOfInputs, OutOfTime, Error, AssertionError) as reason:
            found.cut_short = str(reason).partition("\n")[0]
        if self._nodes:
            furthest = max(self._nodes, key=lambda node: (node.is_onward, len(node.path)))
            found.first, found.furthest = self._nodes[0].screen, furthest.screen
            found.opening = found.round.opening if found.round else furthest.path
        return replace(found, is_virtual=self._navigator.is_virtual)

    def _may_go_on(self, share: float) -> bool:
        """Within that share of the time and of the inputs."""
        navigator = self._navigator
        has_time = navigator.seconds_left > (1 - share) * self._seconds
        return has_time and navigator.sent < share * navigator.allowance

    def _search(self, share: float) -> Round | None:
        first = self._watcher.open()
        if self._navigator.is_virtual and pixels.is_blank(first.frame):
            self._navigator.is_virtual = False
            raise NeedsAnotherClock
        self._at = _Node((), first)
        self._nodes, self._lesser, self._ignored = [self._at], [], []
        while waiting := [node for node in self._nodes if node.untried or not node.tried]:
            node = min(waiting, key=lambda node: node.turn)
            enough = 1 if node.screen.runs and node.path else _LIKELY  # its keys come first
            if not self._may_go_on(share) or (self._lesser and node.turn[0] >= enough):
                break
            if found := self._try_next(node):
                return found
        return None

    def _list_tries(self, node: _Node) -> None:
        navigator = self._navigator
        words = ", ".join(f'"{line.text}"' for line in node.screen.lines[:4]) or "no words"
        navigator.host.tell(f"looking for a round on a screen with {one_line(words, 80)}")
        node.offered, others = labels.tries(
            node.screen,
            navigator.controls(),
            navigator.page_text(),
            navigator.setup.browser.keep_out,
            navigator.has_touch(),
        )
        node.untried = [*node.offered, *others]

    def _enter(self, node: _Node) -> bool:
        """A step is in doubt until it has worked by itself, on a fresh load."""
        self._at, self._ignored = None, []
        while not self._watcher.enter(node.path, node.screen):
            if not node.suspects:
                node.untried, node.tried = [], node.tried + 1
                if node.path:
                    self._nodes.remove(node)
                return False
            node.path = (*node.path[:-1], replace(node.path[-1], actions=node.suspects.pop(0)))
        self._at, node.suspects = node, []
        return True

    def _try_next(self, node: _Node) -> Round | None:
        has_run_on = len(self._ignored) >= _IN_PLAY_TRIES and node.screen.runs
        if (self._at is not node or has_run_on) and not self._enter(node):
            return None
        if not node.tried:
            self._list_tries(node)
        action = node.untried.pop(0)
        node.tried += 1
        try:
            return self._try(node, action)
        except (AssertionError, Error):  # it led away from the game, or its control has gone
            self._at = None
            return None

    def _try(self, node: _Node, action: Action) -> Round | None:
        # A game may spend the first press of a visit on taking focus.
        for _ in range(1 if self._navigator.visit.inputs.count else 2):
            if response := self._watcher.response_to(action, node.screen):
                return self._follow(node, response)
            self._ignored.append(action)
        return None

    def _follow(self, node: _Node, first: Response) -> Round | None:
        """Sees whether the input is a round, a move or only a step."""
        responses, screens = self._repeat(node.screen, first)
        steps = tuple(Step(s, (r.action,)) for s, r in zip(screens, responses, strict=False))
        count = repeats(responses)
        if count or any(screen is not node.screen for screen in screens):
            self._at = None
            node.untried[:] = [a for a in node.untried if not _is_settled_by(a, first.action)]
        if count >= (2 if plays_out(responses[-count:]) else 3):
            start = len(responses) - count
            actions = labels.in_turn(responses[start].action)
            needed = (
                step for n, step in enumerate(steps[:start]) if screens[n + 1] is not screens[n]
            )
            opening = (*node.path, *needed)
            found = Round(opening, screens[start], actions, tuple(responses[start:]))
            found = replace(found, opening_inputs=sum(len(step.actions) for step in opening))
            # On a screen that runs by itself, a key that leaves its mark is the game.
            is_key = actions[0].key and _is_a_move(found)
            is_play = opening and found.screen.runs and is_key and found.stays
            if (found.is_full or is_play) and (played := self._played(found)):
                return played
            self._lesser += [found] if not (found.is_full or is_play) and _is_a_move(found) else []
            steps, screens, responses = steps[:start], screens[: start + 1], responses[:start]
        is_aside = not (node.offers(first.action) or any(map(labels.end_words, screens)))
        if is_aside and _comes_back(screens):  # a dialog, or a pause
            return None
        for index, response in enumerate(responses):
            is_last = index == len(responses) - 1 and not (count or self._ignored)
            self._arrive(node, steps[: index + 1], screens[index + 1], response, is_last)
        self._ignored = [*self._ignored, first.action] if self._at is node else []
        return None

    def _repeat(self, screen: Screen, first: Response) -> tuple[list[Response], list[Screen]]:
        """Sends an input again while it is answered. Gives the screens before and after each."""
        responses, screens = [first], [screen]
        for action in islice(cycle(labels.in_turn(first.action)), 1, None):
            last, left = responses[-1], screens[-1]
            is_chance = screens[1:] and left is screens[-2] and left.runs and not repeats(responses)
            if is_chance or repeats(responses) >= 3 or len(responses) == _MOST_REPEATS:
                return responses, [*screens, left]
            may_leave = self._leaves(left, last) and not (last.lasts and repeats(responses))
            screens.append(self._watcher.left_alone() if may_leave else left)
            has_spun = last.lasts and last.cells.mean() < 0.7  # a win may still be showing
            runs_on = not last.rest or (screens[-1].runs and not has_spun)
            has_begun = runs_on and not alike(screens[-1], left)
            if has_begun or (_comes_back(screens) and not repeats(responses)):
                break
            if not (
                response := self._watcher.response_to(action, screens[-1], screens[-1] is left)
            ):
                break
            responses.append(response)
        return responses, screens

    def _leaves(self, screen: Screen, response: Response) -> bool:
        """Whether the screen may be another now. A game may go on running behind its title."""
        if not screen.runs or response.lasts or response.cells.mean() > 5 * _SLIGHT:
            return bool(response.cells.mean() > _SLIGHT)
        boxes = (line.box for line in screen.lines)
        moved = any(pixels.difference(response.before, response.after, box) > 0.1 for box in boxes)
        return moved and not common_lines(screen.lines, self._navigator.words_on(response.after))

    def _arrive(
        self, node: _Node, steps: Sequence[Step], screen: Screen, response: Response, is_here: bool
    ) -> None:
        """One-time steps from a node have led to this screen."""
        left, action, path = steps[-1].screen, steps[0].actions[0], (*node.path, *steps)
        if screen is left:
            return
        known = next((other for other in self._nodes if alike(other.screen, screen)), None)
        change = idle_of(left).response(screen.frame) & ~idle_of(screen).moving
        if known and (not alike(left, screen) or change.mean() < 2 * _SLIGHT or known is not node):
            node.delay += len(known.path) < len(node.path)  # a dialog only leads back
            return
        if response.lasts and labels.end_words(screen) and not labels.end_words(left):
            ended = Round(path[:-1], left, (response.action,), (response,), screen)
            self._lesser.append(replace(ended, opening_inputs=response.number - 1))
        if len(path) > _DEEPEST:
            return
        is_offered = node.offers(action)
        delay = 0 if is_offered else node.turn[0] + 2 * bool(known)
        is_onward = node.is_onward and (is_offered or not (node.path or node.delay))
        self._nodes.append(child := _Node(path, screen, delay, is_onward))
        node.delay += _LIKELY * is_offered
        # The game may have wanted a press for focus first, or have answered an earlier one late.
        child.suspects = [(response.action,) * 2, *((a,) for a in self._ignored[-1:])]
        self._at = child if is_here and not screen.runs else None

    def _played(self, found: Round) -> Round | None:
        self._at = None
        self._navigator.host.tell(f"playing {found.actions[0].code} again and again")
        played = play(self._navigator, found)
        if self._navigator.seconds_left < 0 and len(played.played) < len(found.played):
            return found
        if not played.played and found.opening:  # the first step may have needed the focus
            first, *later = found.opening
            twice = replace(first, actions=first.actions * 2)
            played = play(self._navigator, replace(found, opening=(twice, *later)))
        is_sure = len(played.played) >= (2 if found.is_full else 4)
        return played if is_sure and usual_cells(played.played).any() else None

    def _best_of_the_lesser(self) -> Round | None:
        def worth(found: Round) -> tuple[bool, int, bool, bool, int]:
            size = int(usual_cells(found.played).sum())
            return not found.end, len(found.opening), bool(found.actions[0].key), found.stays, size

        for found in sorted(self._lesser, key=worth, reverse=True):
            if played := found if found.end else self._played(found):
                return played
        return None


def _comes_back(screens: Sequence[Screen]) -> bool:
    last = screens[-1]
    return len(screens) > 2 and alike(last, screens[-3]) and not alike(last, screens[-2])


def _is_a_move(found: Round) -> bool:
    """A button that only lights up has played nothing, and Enter turns a page or begins again."""
    return key != "Enter" if (key := found.actions[0].key) else found.stays


def _is_settled_by(action: Action, answered: Action) -> bool:
    is_beside = bool(action.points and answered.points) and is_near(action, answered, 1.5)
    return is_beside or action in labels.in_turn(answered)


@dataclass(frozen=True)
class ScoutJob:
    setup: Setup
    seed: int
    opening: tuple[Move, ...]  # through the site's HTML
    inputs: int  # in all; with none, it only looks
    may_shrink: bool = False  # the study has yet to choose its window
    is_virtual: bool = True  # the clock that it tries first

    def __call__(self, host: WorkerContext) -> tuple[Approach, Scouted]:
        found, setup = Scouted(), self.setup.for_scouting()
        with approaching(host, setup, self.seed, self.opening, SECONDS) as (navigator, way):
            if way.arrived and self.may_shrink and _is_quicker_when_smaller(navigator):
                found.wants_a_smaller_window = True
            elif way.arrived:
                navigator.allowance, navigator.is_virtual = self.inputs, self.is_virtual
                found = Scout(navigator).run()
        return way, found


def _is_quicker_when_smaller(navigator: Navigator) -> bool:
    visit = navigator.visit
    with suppress(Error, AssertionError):  # the canvas has gone, or a worker draws it
        visit.game.wait_until_loaded()
        if canvas := visit.canvas():
            return draws_less_when_smaller(canvas, visit.game)
    return False
