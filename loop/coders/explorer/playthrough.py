"""The explorer's job for a worker: plays the plan on one seed, and mends it on the way."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.coders.explorer.plan import Discovery, Plan, name_states
from loop.coders.explorer.search import CanvasSearch
from loop.kit import pixels
from loop.kit.vision.reader import by_words
from loop.tasks.browser.probe.navigator import Arrival, ClockMayMislead, Navigator, OutOfTime
from loop.tasks.browser.probe.route import RouteSearch
from loop.tasks.browser.probe.screens import Move, Screen, Step, common_lines
from loop.tasks.browser.setup import Setup

_MOST_PASSING = 40
_MOST_STEPS = 16
_MOST_VARIANTS = 4


class Playthrough:
    def __init__(self, navigator: Navigator, plan: Plan, seed: int) -> None:
        self._navigator, self._plan, self._seed = navigator, plan, seed
        self._done: list[Step] = []
        self._next = 0

    def findings(self) -> Iterator[Discovery]:
        self._navigator.replay(())
        arrival = yield from self._finish_round(self._settle())
        for _ in range(1, self._navigator.setup.browser.rounds):
            if arrival and (begun := (yield from self._begin_next_round(arrival))):
                arrival = yield from self._finish_round(begun)
            else:
                return

    def _begin_next_round(self, ending: Arrival) -> Generator[Discovery, None, Arrival | None]:
        """By the inputs that began the last round or, if they do nothing here, by a search."""
        plan = self._plan
        # The first round's last input may have been one that only a bonus asks for.
        earlier = range(plan.round_start, -1, -1) if plan.repeats_from is None else ()
        for start in earlier or [plan.round_start] if plan.steps else ():
            if at := self._send((*plan.again, plan.restart or plan.steps[start]), ending):
                self._next, self._plan = start + 1, replace(plan, repeats_from=start)
                if start != plan.round_start:
                    why = f"On seed {self._seed} that input also worked on a result."
                    yield Discovery(f"Begin each round as on {self._title(start)}", why, self._plan)
                return at
        self._next = 0
        search = CanvasSearch(self._navigator, self._done, self._is_known)
        if (found := search.run(replace(ending, judged=False))) is None:
            return None
        steps, at = found
        self._done += steps
        why = f"On seed {self._seed} the next round did not begin as the first did. "
        why += " ".join(map(_how_found, steps))
        if (index := self._recognise(at.screen)) is not None and not at.judged:
            self._next = index
            start = min(index, plan.last_needed)
            self._plan = replace(plan, again=steps, restart=None, repeats_from=start)
        else:  # the input that was found plays a round by itself
            self._next, last = plan.last_needed + 1, plan.last_needed
            self._plan = replace(plan, again=steps[:-1], restart=steps[-1], repeats_from=last)
        yield Discovery("Go on from a result to the next round", why, self._plan)
        return at

    def _send(self, steps: Sequence[Step], at: Arrival) -> Arrival | None:
        """Where they lead, unless one does nothing."""
        done = []
        for step in steps:
            if not [self._navigator.response_to(action, at) for action in step.actions][-1]:
                return None
            done.append(replace(step, screen=at.screen))
            at = self._settle()
        self._done += done
        return at

    def _finish_round(self, arrival: Arrival) -> Generator[Discovery, None, Arrival | None]:
        """Returns the screen that it ends on, or None when no way there is found."""
        most = len(self._done) + _MOST_STEPS
        while not arrival.judged and len(self._done) < most:
            index = self._recognise(arrival.screen)
            if index is None and (index := self._resemble(arrival.screen)) is not None:
                yield self._widen(index, arrival.screen)
            if index is None:
                search = CanvasSearch(self._navigator, self._done, self._is_known)
                if (found := search.run(arrival)) is None:
                    return None
                steps, arrival = found
                yield from self._insert(steps, arrival)
                continue
            yield from self._skip_to(index)
            step = self._plan.steps[index]
            for action in step.actions:
                self._navigator.act(action)
            self._done.append(replace(step, screen=arrival.screen))
            self._next = index + 1
            arrival = self._settle()
        if arrival.judged:
            yield from self._skip_to(len(self._plan.steps))
            yield from self._learn_ending(arrival)
        return arrival if arrival.judged else None

    def _settle(self) -> Arrival:
        return self._navigator.settle(self._is_known)

    def _is_known(self, screen: Screen) -> bool:
        return self._recognise(screen) is not None

    def _recognise(self, screen: Screen) -> int | None:
        """As the written test will, so that what fails there also fails here."""
        states, _ = name_states(self._plan)
        suggested = by_words(states, screen.lines)
        for index, step in list(enumerate(self._plan.steps))[self._next :]:
            difference = pixels.difference(step.screen.frame, screen.frame)
            if states[index].phrases:
                if suggested == [states[index]] and difference < 0.7:
                    return index
            elif _is_pictured(screen, step.screen) and screen.wait_ms >= step.screen.wait_ms:
                return index
        return None

    def _resemble(self, screen: Screen) -> int | None:
        """The step that was due, when this is its screen with other random content."""
        for index, step in list(enumerate(self._plan.steps))[self._next :]:
            known = step.screen.lines
            shared = len(common_lines(known, screen.lines))
            if not step.optional:
                close = pixels.difference(step.screen.frame, screen.frame) < 0.4
                return (
                    index if close and shared >= 0.7 * max(len(known), len(screen.lines)) else None
                )
        return None

    def _widen(self, index: int, screen: Screen) -> Discovery:
        step = self._plan.steps[index]
        known = replace(
            step.screen,
            lines=common_lines(step.screen.lines, screen.lines),
            wait_ms=max(step.screen.wait_ms, screen.wait_ms),
            variants=(*step.screen.variants, screen.frame)[-_MOST_VARIANTS:],
        )
        self._set_steps(index, index + 1, [replace(step, screen=known)])
        why = f"On seed {self._seed} this screen came with other words or pictures, or later."
        return Discovery(f"Know {self._title(index)} by what every seed shows", why, self._plan)

    def _insert(self, steps: Sequence[Step], end: Arrival) -> Iterator[Discovery]:
        detour = bool(self._plan.endings)
        first = self._next
        self._set_steps(first, first, [replace(step, optional=detour) for step in steps])
        self._done += steps
        self._next += len(steps)
        if end.judged:
            self._add_ending(end)
        if detour:
            why = f"Seed {self._seed} stopped on a screen that others do not show. "
            why += " ".join(map(_how_found, steps))
            yield Discovery(f"Handle {self._title(first)} when it comes", why, self._plan)
            return
        for index, step in enumerate(steps, first):
            if index < self._next - 1:
                yield Discovery(f"Get past {self._title(index)}", _how_found(step), self._plan)
            else:
                why = f"{_how_found(step)} The judge was met within {end.screen.wait_ms} ms of it."
                summary = f"{_verb(step)} on {self._title(index)}, and await the result"
                yield Discovery(summary, f"{why} {self._how_it_ends()}", self._plan)

    def _skip_to(self, index: int) -> Iterator[Discovery]:
        skipped = self._plan.steps[self._next : index]
        if missed := [n for n, step in enumerate(skipped, self._next) if not step.optional]:
            self._set_steps(self._next, index, [replace(step, optional=True) for step in skipped])
            why = f"Seed {self._seed} went on without ever showing that screen."
            yield Discovery(f"Expect {self._title(missed[0])} only sometimes", why, self._plan)

    def _learn_ending(self, arrival: Arrival) -> Iterator[Discovery]:
        before = self._plan
        known = name_states(before)[1].phrases
        self._add_ending(arrival)
        now = name_states(self._plan)[1].phrases
        longest = max(ending.wait_ms for ending in before.endings)
        if now != known:
            why = f"Seed {self._seed} met the judge on a screen that the prompt had no name for."
            new = next(
                (f'"{phrase}"' for phrase in now if phrase not in known), "a wordless screen"
            )
            yield Discovery(
                f"Count {new} as a result too", f"{why} {self._how_it_ends()}", self._plan
            )
        elif not now and arrival.screen.wait_ms > longest:
            why = f"Seed {self._seed} took {arrival.screen.wait_ms} ms to end."
            yield Discovery("Wait longer for the round to end", why, self._plan)
        elif not now and _least_change(self._plan) < _least_change(before) / 2:
            why = f"Seed {self._seed} ended on a picture more like the first than the others did."
            yield Discovery("Allow for a round that changes less", why, self._plan)

    def _add_ending(self, arrival: Arrival) -> None:
        passing = {
            tuple(n.text for n in lines): lines for lines in self._plan.passing + arrival.passing
        }
        endings = self._plan.endings
        self._plan = replace(
            self._plan,
            endings=endings if arrival.screen in endings else (*endings, arrival.screen),
            passing=tuple(passing.values())[:_MOST_PASSING],
        )

    def _set_steps(self, start: int, stop: int, new: Sequence[Step]) -> None:
        steps = self._plan.steps
        self._plan = replace(self._plan, steps=(*steps[:start], *new, *steps[stop:]))

    def _title(self, index: int) -> str:
        words = name_states(self._plan)[0][index].phrases
        return f'"{words[0]}"' if words else f"screen {index + 1}"

    def _how_it_ends(self) -> str:
        if words := name_states(self._plan)[1].phrases:
            return "Only a finished round says " + " or ".join(f'"{text}"' for text in words) + "."
        return "The end has no words of its own, so the test checks that the canvas changed."


def _least_change(plan: Plan) -> float:
    start = plan.steps[-1].screen.frame if plan.steps else plan.endings[0].frame
    return min(pixels.difference(start, ending.frame) for ending in plan.endings)


def _is_pictured(screen: Screen, known: Screen) -> bool:
    varies = [pixels.differing(known.frame, variant) for variant in known.variants]
    differs = pixels.differing(known.frame, screen.frame) & ~np.any(varies, axis=0)
    return bool(differs.mean() < 0.15)


def _verb(step: Step) -> str:
    action = step.actions[-1]
    return f"{'Press' if action.key else action.kind.capitalize()} {action}"


def _how_found(step: Step) -> str:
    *silent, action = step.actions
    text = f"Probe {step.probes} got a response: {action.code}."
    if silent:
        text += " Replayed alone it did nothing: the game needs an earlier press, as for focus."
    return text


SECONDS = 600


@dataclass(frozen=True)
class ExplorerJob:
    setup: Setup
    seed: int
    plan: Plan
    opening: tuple[Move, ...] | None  # when given, the route is searched for, starting from these
    fast: bool = False  # the game is played on the virtual clock, if that can step all of it

    def __call__(self, host: WorkerContext) -> list[Discovery]:
        host.start_clock()
        findings: list[Discovery] = []
        with closing(Navigator(host, self.setup, self.seed, SECONDS)) as navigator:
            try:
                for finding in self._explore(navigator):
                    findings.append(finding)
                navigator.check_clock()
            except ClockMayMislead:
                navigator.close()
                return replace(self, fast=False)(host)
            except OutOfTime:
                host.tell(f"found no way on in {SECONDS} s")
            except (Error, AssertionError) as error:  # the page, or the kit, gave up
                host.tell(f"stopped on seed {self.seed}: {error}".partition("\n")[0])
        return findings

    def _explore(self, navigator: Navigator) -> Iterator[Discovery]:
        if self.opening is None:
            yield from self._play(navigator, self.plan)
            return
        search = RouteSearch(navigator)
        found = search.run(self.opening)
        route = search.furthest if found is None else found
        for count, move in enumerate(route, 1):
            if move.summary:
                yield Discovery(move.summary, move.why, replace(self.plan, route=route[:count]))
        if found is None:
            navigator.host.tell("found no way to a canvas")
        elif not any(move.summary for move in route):
            yield from self._play(navigator, replace(self.plan, route=route))

    def _play(self, navigator: Navigator, plan: Plan) -> Iterator[Discovery]:
        navigator.route, navigator.is_virtual = plan.route, self.fast
        navigator.needs_a_true_clock = True
        return Playthrough(navigator, plan, self.seed).findings()
