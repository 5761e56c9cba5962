"""One outing of the explorer, as a job for a worker."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.coders.explorer.plan import Discovery, Plan
from loop.coders.explorer.playthrough import Playthrough
from loop.tasks.browser.probe.navigator import Navigator, OutOfTime
from loop.tasks.browser.probe.route import RouteSearch
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.setup import Setup

SECONDS = 600


@dataclass(frozen=True)
class ExplorerJob:
    setup: Setup
    seed: int
    plan: Plan
    opening: tuple[Move, ...] | None  # when given, the route is searched for, starting from these

    def __call__(self, host: WorkerContext) -> list[Discovery]:
        host.start_clock()
        findings: list[Discovery] = []
        with closing(Navigator(host, self.setup, self.seed, SECONDS)) as navigator:
            try:
                for finding in self._explore(navigator):
                    findings.append(finding)
            except OutOfTime:
                host.tell(f"found no way on in {SECONDS} s")
            except (Error, AssertionError) as error:  # the page, or the kit, gave up
                host.tell(f"stopped on seed {self.seed}: {error}".partition("\n")[0])
        return findings

    def _explore(self, navigator: Navigator) -> Iterator[Discovery]:
        if self.opening is None:
            navigator.route = self.plan.route
            yield from Playthrough(navigator, self.plan, self.seed).findings()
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
            navigator.route = route
            yield from Playthrough(navigator, replace(self.plan, route=route), self.seed).findings()
