"""Jobs for a worker that begin by going to the canvas."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from playwright.sync_api import Error

from loop.errors import EnvironmentFailure
from loop.scouting.mapping import Map, Mapper
from loop.scouting.route import RouteSearch
from loop.scouting.scout import OutOfTime, Scout
from loop.scouting.values import Move
from loop.tasks.browser.host import Host
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.site import may_probe

_PAGES = 8


@dataclass
class Approach:
    """How the way to the canvas went."""

    route: tuple[Move, ...] = ()
    arrived: bool = False
    sign_in: tuple[Move, ...] = ()  # the way to a password form that was not passed, and its move
    refused: bool = False  # the site did not take the secrets
    hosts: set[str] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)

    @property
    def obstacle(self) -> str:
        """The fix, where a sign-in is what stood in the way."""
        if self.refused:
            return "The site refused the sign-in. Check the values behind browser.secrets."
        return "Set browser.secrets, and sign in at the start of the test." if self.sign_in else ""


@contextmanager
def approaching(
    host: Host, setup: Setup, seed: int, opening: tuple[Move, ...], seconds: float
) -> Iterator[tuple[Scout, Approach]]:
    """By the test's own opening and then, where pressing is allowed, by a short search."""
    host.start_clock()
    with closing(Scout(host, setup, seed, seconds)) as scout:
        search = RouteSearch(scout, pages=_PAGES if may_probe(setup.browser) else 0)
        try:
            found = search.run(opening)
        except OutOfTime:
            found = None
        except Error as error:
            reason = error.message.partition("\n")[0]
            raise EnvironmentFailure(f"the site did not open: {reason}") from None
        approach = Approach(refused=search.refused)
        approach.route = scout.route = search.furthest if found is None else found
        approach.arrived, approach.sign_in = found is not None, search.wall
        try:
            yield scout, approach
        finally:
            approach.hosts, approach.errors = scout.hosts, scout.errors


@dataclass(frozen=True)
class Probe:
    setup: Setup
    seed: int
    opening: tuple[Move, ...]
    inputs: int  # in all; with none, it only looks
    seconds: float
    sketch: bool = False

    def __call__(self, host: Host) -> tuple[Approach, Map]:
        found = Map()
        with approaching(host, self.setup, self.seed, self.opening, self.seconds) as (scout, way):
            if way.arrived:
                scout.allowance = self.inputs
                found = Mapper(scout).run(self.sketch)
        return way, found
