"""One outing of the explorer, as a job for a worker."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from playwright.sync_api import Error

from loop.coders.explorer.plan import Finding, Plan
from loop.coders.explorer.rehearsal import Rehearsal
from loop.scouting.route import RouteSearch
from loop.scouting.scout import OutOfTime, Scout
from loop.scouting.values import Move
from loop.tasks.browser.host import Host
from loop.tasks.browser.setup import Setup

SECONDS = 600


@dataclass(frozen=True)
class Survey:
    setup: Setup
    seed: int
    plan: Plan
    opening: tuple[Move, ...] | None  # when given, the route is searched for, starting from these

    def __call__(self, host: Host) -> list[Finding]:
        host.start_clock()
        findings: list[Finding] = []
        with closing(Scout(host, self.setup, self.seed, SECONDS)) as scout:
            try:
                for finding in self._explore(scout):
                    findings.append(finding)
            except OutOfTime:
                host.tell(f"found no way on in {SECONDS} s")
            except (Error, AssertionError) as error:  # the page, or the kit, gave up
                host.tell(f"stopped on seed {self.seed}: {error}".partition("\n")[0])
        return findings

    def _explore(self, scout: Scout) -> Iterator[Finding]:
        if self.opening is None:
            scout.route = self.plan.route
            yield from Rehearsal(scout, self.plan, self.seed).findings()
            return
        search = RouteSearch(scout)
        found = search.run(self.opening)
        route = search.furthest if found is None else found
        for count, move in enumerate(route, 1):
            if move.summary:
                yield Finding(move.summary, move.why, replace(self.plan, route=route[:count]))
        if found is None:
            scout.host.tell("found no way to a canvas")
        elif not any(move.summary for move in route):
            scout.route = route
            yield from Rehearsal(scout, replace(self.plan, route=route), self.seed).findings()
