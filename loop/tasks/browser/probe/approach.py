"""The way from a study's address to its canvas, with which every probe begins."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.browser.site import may_probe
from loop.errors import EnvironmentFailure
from loop.kit.canvas import why_no_canvas
from loop.kit.redaction import redact
from loop.study.settings import Browser
from loop.tasks.browser.probe.navigator import Navigator, OutOfTime
from loop.tasks.browser.probe.route import RouteSearch
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.setup import Setup

USUAL_INPUTS = 120
_PAGES = 8


@dataclass
class Approach:
    """How the way to the canvas went."""

    route: tuple[Move, ...] = ()
    arrived: bool = False
    sign_in: tuple[Move, ...] = ()  # the way to a password form that was not passed, and its move
    refused: bool = False  # the site did not take the secrets
    no_canvas: str = ""  # each that was seen, and why it is not the game's
    hosts: set[str] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # of those, on a healthy load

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
    with closing(Navigator(host, setup.for_one_round(), seed, seconds)) as navigator:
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
        if found is None:
            why = why_no_canvas(navigator.visit.page, setup.browser.canvas)
            approach.no_canvas = redact(why, setup.private)
        try:
            yield navigator, approach
        finally:
            approach.hosts, approach.errors = navigator.hosts, navigator.errors
            approach.failures = navigator.failures


def allowance(browser: Browser) -> int:
    """A server remembers a spent balance across reloads, so a limit that was set holds for all."""
    return browser.max_inputs if "max_inputs" in browser.model_fields_set else USUAL_INPUTS
