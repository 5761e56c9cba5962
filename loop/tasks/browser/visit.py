"""One visit to the site in a fresh browser context, and all that the harness sees of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from playwright.sync_api import BrowserContext, Error, Frame, Page, Response

from loop.browser.chromium import new_context
from loop.browser.context import WorkerContext
from loop.browser.virtual_clock import VirtualClock, install
from loop.kit import pixels
from loop.kit.clock import Clock
from loop.kit.game import Input
from loop.kit.judge import Judge
from loop.kit.page_errors import place_of, reply_line
from loop.kit.session import JudgedSession
from loop.kit.tabs import on_every_tab
from loop.records import Landmarks, Outcome, Still
from loop.study.settings import Browser
from loop.tasks.browser.endpoints import Listening
from loop.tasks.browser.filmstrip import SAME_SCREEN, Filmstrip
from loop.tasks.browser.ladder import Reached
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.sign_in import SignInReport, SignInWatcher, asks_for_password
from loop.tasks.browser.survey import is_a_file
from loop.tasks.browser.suspicions import Reaction
from loop.tasks.browser.variations import NO_VARIATION, HarmlessChange


@dataclass
class SeenFrame:
    seconds: float
    frame: bytes
    answer: str = ""
    inputs: list[tuple[int, Input]] = field(default_factory=list)  # sent after it, numbered


class Visit(JudgedSession):
    settings: Browser

    def __init__(
        self,
        context: BrowserContext,
        setup: Setup,
        worker: WorkerContext,
        dead_from: int,
        virtual_seed: int | None,
    ) -> None:
        self._worker = worker
        self._is_virtual = virtual_seed is not None
        if virtual_seed is not None:
            install(context, virtual_seed, worker.skips_draws)
        super().__init__(context, setup.browser, worker, dead_from)
        page, settings = self.page, self.settings
        self.virtual = self.clock if isinstance(self.clock, VirtualClock) else None
        self._milestones = Judge(page, settings.milestones, worker, settings.canvas)
        self._milestones.arm()
        self._started = self._timeout_began = self.clock.now()
        self.timeline: list[tuple[float, str]] = []
        self.sign_in = SignInWatcher(page, setup.site, partial(worker.ask, "received_so_far"))
        self.endpoints = Listening(context, setup.site, settings)
        self.private = setup.private
        self.looks: list[SeenFrame] = []
        self.strip = Filmstrip()
        self.reactions: list[Reaction] = []
        self.film: list[SeenFrame] | None = None  # when set, it gets every look, and more are taken
        self.path = 0  # inputs sent before the judge was met for the first time
        self._first_frame = self._judged_frame = b""
        self.time_is_up: Callable[[], bool] = lambda: False
        self._canvas_seen = False
        self._places: list[str] = []
        self._places_at_start = 0
        self._pages_after_password: set[str] | None = None
        on_every_tab(page, "framenavigated", self._on_navigation)
        on_every_tab(page, "load", lambda _: self._milestones.sample_page())
        context.on("response", self._on_response)

    def open(self, url: str) -> None:
        super().open(url)
        self._places_at_start = len(self._places)

    def is_late(self) -> bool:
        return self.time_is_up()

    def restart_timeout(self) -> None:
        self._worker.start_clock()
        self._timeout_began = self.clock.now()

    def round_settled(self) -> None:
        known = len(self.meters.breaches)
        super().round_settled()
        if self.settings.rounds > 1:
            self._note(f"the judge was met in round {self.rounds_settled}")
        for breach in self.meters.breaches[known:]:
            self._note(f"game bug: {breach.words}")

    def read_number(self, words: str) -> None:
        self._note(words)

    def saw(self, frame: bytes) -> None:
        self._canvas_seen = True
        self.sign_in.reached_the_game()
        look, last = SeenFrame(self.seconds, frame), self.looks[-1] if self.looks else None
        if last and not last.inputs and pixels.difference(last.frame, frame) < SAME_SCREEN:
            look.answer = last.answer
        self.looks = [earlier for earlier in self.looks if earlier.inputs] + [look]
        if self.film is not None:
            self.film.append(look)
        super().saw(frame)
        self._milestones.sample_frame(frame)
        for reaction in self.reactions[-1:]:
            reaction.saw(frame, self.seconds)
        if not self.inputs.count:
            self._first_frame = frame
        elif self.judge.met:
            self._judged_frame = frame

    def needs_frames(self) -> bool:
        return super().needs_frames() or self._milestones.needs_frames()

    def answered(self, answer: str) -> None:
        self.looks[-1].answer = answer
        self.strip.answered(self.looks[-1].seconds, self.looks[-1].frame, answer)
        self._note(f"vision: {answer}")
        for reaction in self.reactions[-1:]:
            reaction.note(reaction.state not in ("", answer), self.seconds)

    def time_passed(self) -> None:
        super().time_passed()
        self._milestones.sample_page()
        if self.film is not None and (canvas := self.canvas()):
            with suppress(Error):  # the page is being replaced
                self.film.append(SeenFrame(self.seconds, canvas.photograph()))

    def conclude(self, returned: bool) -> Reached:
        """The last look, once the test has ended."""
        signed_in = False
        with suppress(Error):  # the test closed or crashed its page
            self.last_look()
            self._note_path()
            if not self.judge.met:
                self._milestones.conclude()
                self._canvas_seen |= self.canvas() is not None
                signed_in = self._pages_after_password is not None and not self.asks_for_password()
        return Reached(
            milestones=tuple(map(self._milestones.holds, self.settings.milestones)),
            moved=len(self._places) > self._places_at_start,
            signed_in=signed_in,
            moved_after_signing_in=signed_in and len(self._pages_after_password or ()) > 1,
            canvas=self._canvas_seen,
            rounds=0 if self.violation else self.rounds_done,  # breaking a rule is no progress
            passed=returned and not self.failure_reason(),
        )

    def landmarks(self) -> Landmarks | None:
        if not (self._first_frame and self.rounds_done):
            return None
        with suppress(Error):
            if not self._judged_frame and (canvas := self.canvas()):
                self._judged_frame = canvas.photograph()
        aimed = (look.frame for look in self.looks if self.path in dict(look.inputs))
        frames = self._first_frame, next(aimed, self._first_frame), self._judged_frame
        return Landmarks(*frames) if self._judged_frame else None

    def stills(self) -> tuple[Still, ...]:
        """Call it last: the evidence and the landmarks may take one more look."""
        last = self.looks[-1] if self.looks else SeenFrame(0, b"")
        if last.inputs and self._judged_frame:
            last = SeenFrame(self.seconds, self._judged_frame)
        return self.strip.ending_with(last.seconds, last.frame)

    def completed(self, outcome: Outcome) -> Outcome:
        """With what this kind of visit knows beyond the test's result."""
        return outcome

    def asks_for_password(self) -> bool:
        return asks_for_password(self.game.tab())

    def received(self) -> SignInReport:
        return self.sign_in.conclude(self.rounds_done > 0, self._canvas_seen)

    def _make_clock(self, page: Page) -> Clock:
        return VirtualClock(page) if self._is_virtual else super()._make_clock(page)

    def _on_report(self, kind: str, x: Any = 0, y: float = 0) -> int | None:
        if kind == "sign-in":
            self.sign_in.submitted()
        elif kind == "password":
            self.sign_in.typed(str(x))
            self._pages_after_password = self._pages_after_password or set()
        return super()._on_report(kind, x, y)

    def _aim(self) -> None:
        self._milestones.learn_idle()
        if not self.looks or self.seconds - self.looks[-1].seconds > 1:
            self.game.look()  # the evidence shows what each input was aimed at
        if not (self._first_frame or self.judge.armed):  # only HTML has had input
            self._first_frame = self.looks[-1].frame

    def _before_counting(self) -> None:
        self._note_path()

    def _note_path(self) -> None:
        if not self.rounds_done:
            self.path = 0
        elif not self.path:
            self.path = self.inputs.count

    def _sent(self, action: Input, by_game: bool) -> None:
        super()._sent(action, by_game)
        dead = " (kept from the game by the control)" if self.inputs.are_dead else ""
        self._note(f"input {self.inputs.count}: {action.label}{dead}")
        for look in self.looks[-1:]:
            self.strip.sent(look.seconds, look.frame, self.inputs.count, action)
            if by_game:
                state = "" if look.inputs else look.answer
                look.inputs.append((self.inputs.count, action))
                self.reactions.append(Reaction(action, look.frame, state, self.seconds))

    def _on_navigation(self, frame: Frame) -> None:
        place = place_of(frame.url)
        if frame.url.startswith(("http", "file")):
            self._note(f"{'frame' if frame.parent_frame else 'page'}: {place}")
            if place not in self._places:
                self._places.append(place)
                if self._pages_after_password is not None and not frame.parent_frame:
                    self._pages_after_password.add(place)

    def _on_response(self, response: Response) -> None:
        is_loading = response.ok and not self.inputs.count and is_a_file(response.url)
        if response.request.resource_type in ("fetch", "xhr") and not is_loading:
            self._note(reply_line(response))
            for reaction in self.reactions[-1:]:
                reaction.note(True, self.seconds)

    def _note(self, event: str) -> None:
        if not self.timeline or self.timeline[-1][1] != event:
            self.timeline.append((self.seconds, event))

    @property
    def seconds_of_the_timeout(self) -> float:
        return self.clock.now() - self._timeout_began

    @property
    def seconds(self) -> float:
        """Of the game's time."""
        return self.clock.now() - self._started


@contextmanager
def visiting(
    worker: WorkerContext,
    setup: Setup,
    dead_from: int = 0,
    virtual_seed: int | None = None,
    kind: Callable[..., Visit] = Visit,
    variation: HarmlessChange = NO_VARIATION,
) -> Iterator[Visit]:
    """With `virtual_seed`, it is on the virtual clock."""
    settings, site = setup.browser, setup.site.template
    options = worker.device(settings.device, "program.md: browser.device")
    browser = worker.browser(
        settings.allow_hosts, site, setup.traces, settings.gpu, setup.access.flags
    )
    options |= {"viewport": settings.viewport.model_dump()} if settings.viewport else {}
    options = variation.applied_to(options) | {"storage_state": setup.session}
    context = new_context(browser, None, options | setup.access.context_options(site))
    try:
        visit = kind(context, setup, worker, dead_from, virtual_seed)
        if variation.script:
            context.add_init_script(variation.script)
        with setup.access.adding_headers(browser, site):
            yield visit
        if setup.site.careful or setup.session:
            worker.ask("received", visit.received())
    finally:
        with suppress(Error):
            context.close()
