"""Jobs for a worker that begin by going to the canvas."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.browser.site import may_probe
from loop.errors import EnvironmentFailure
from loop.tasks.browser.probe.mapping import Map, Mapper
from loop.tasks.browser.probe.navigator import Navigator, OutOfTime
from loop.tasks.browser.probe.route import RouteSearch
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.setup import Setup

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
    host: WorkerContext, setup: Setup, seed: int, opening: tuple[Move, ...], seconds: float
) -> Iterator[tuple[Navigator, Approach]]:
    """By the test's own opening and then, where pressing is allowed, by a short search."""
    host.start_clock()
    with closing(Navigator(host, setup, seed, seconds)) as navigator:
        search = RouteSearch(navigator, pages=_PAGES if may_probe(setup.browser) else 0)
        try:
            found = search.run(opening)
        except OutOfTime:
            found = None
        except Error as error:
            reason = error.message.partition("\n")[0]
            raise EnvironmentFailure(f"the site did not open: {reason}") from None
        approach = Approach(refused=search.refused)
        approach.route = navigator.route = search.furthest if found is None else found
        approach.arrived, approach.sign_in = found is not None, search.wall
        try:
            yield navigator, approach
        finally:
            approach.hosts, approach.errors = navigator.hosts, navigator.errors


@dataclass(frozen=True)
class Probe:
    setup: Setup
    seed: int
    opening: tuple[Move, ...]
    inputs: int  # in all; with none, it only looks
    seconds: float
    sketch: bool = False

    def __call__(self, host: WorkerContext) -> tuple[Approach, Map]:
        found = Map()
        with approaching(host, self.setup, self.seed, self.opening, self.seconds) as (
            navigator,
            way,
        ):
            if way.arrived:
                navigator.allowance = self.inputs
                found = Mapper(navigator).run(self.sketch)
        return way, found
