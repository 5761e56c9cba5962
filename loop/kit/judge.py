"""Watches a page for conditions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from playwright.sync_api import Error, Frame, Page

from .calls import Call, SocketMessage, matches
from .canvas import Canvas, find_canvas
from .clock import clock_of
from .conditions import Condition, url_matches
from .idle import Idle, watch_idle
from .network import network_of
from .replies import Exchange, ExchangeRecorder
from .tabs import all_frames, on_every_tab, tabs_of

_STATES = ("url", "visible", "js", "reads")  # these may go on holding from one round to the next
_NO_IDLE = " (it can be judged only after an input through `game`)"


class FrameReader(Protocol):
    def text(self, frame: bytes) -> str: ...

    def sees(self, frame: bytes, text: str) -> bool: ...


class Judge:
    """Counts from `arm()`. A condition stays met once it has been seen to hold."""

    def __init__(
        self,
        page: Page,
        conditions: Sequence[Condition],
        witness: FrameReader,
        selector: str | None,
        exchanges: ExchangeRecorder | None = None,
    ) -> None:
        self._page, self._witness, self._selector = page, witness, selector
        self._conditions = conditions
        self._hits = dict.fromkeys(conditions, 0)
        self._errors: dict[Condition, str] = {}
        self._idle: dict[Condition, Idle] = {}
        self.armed = self._is_stale = False
        if any(condition.body for condition in conditions):
            (exchanges or ExchangeRecorder(page)).listeners.append(self._on_exchange)
        network_of(page).on_answer.append(self._on_answer)
        network_of(page).on_message.append(self._on_message)
        on_every_tab(page, "framenavigated", self._on_navigation)

    def arm(self) -> None:
        self.armed = True

    def disarm(self) -> None:
        """Forgets what has been seen to hold."""
        self._hits, self._errors, self.armed = dict.fromkeys(self._conditions, 0), {}, False

    def start_afresh(self) -> None:
        """For another round, from the next `arm()`. Where no event marks a round, the last one's
        state must be seen to end first, or a dead game would meet the judge again and again."""
        self.disarm()
        self._idle = {}
        events = [c for c in self._conditions if c.kind not in (*_STATES, "sees") and c.count != 0]
        self._is_stale = not events and any(c.kind in _STATES for c in self._conditions)

    def learn_idle(self) -> None:
        """For `changes`: watches what the canvas does with no input. Call it before the first."""
        regions = {c: c.changes for c in self._conditions if c.changes}
        if regions and not self._idle and (canvas := find_canvas(self._page, self._selector)):
            clock, look = clock_of(self._page), partial(self._photograph, canvas)
            frames = watch_idle(look, clock.wait, clock.now, [*regions.values()])
            self._idle = {c: Idle(frames, region) for c, region in regions.items()}

    def _photograph(self, last_seen: Canvas) -> bytes:
        """A game that is starting may yet resize its canvas, or replace it."""
        return (find_canvas(self._page, self._selector) or last_seen).photograph()

    def holds(self, condition: Condition) -> bool:
        hits = self._hits[condition]
        return hits > 0 if condition.count is None else self.armed and hits == condition.count

    def times_met(self, condition: Condition) -> int:
        return self._hits[condition]

    @property
    def met(self) -> bool:
        return all(map(self.holds, self._conditions))

    def unmet(self) -> list[str]:
        return [
            condition.describe()
            + (f" (it came {self._hits[condition]} time(s))" if condition.count is not None else "")
            + (" (it was not seen to stop since the last round)" if self._is_stale else "")
            + (_NO_IDLE if condition.changes and self.armed and not self._idle else "")
            + (f" (it raised: {self._errors[condition]})" if condition in self._errors else "")
            for condition in self._conditions
            if not self.holds(condition)
        ]

    def errors(self) -> list[str]:
        """What the conditions that are still unmet raised when they were last looked at."""
        return [error for condition, error in self._errors.items() if not self.holds(condition)]

    def sample_page(self) -> None:
        for condition in self._waiting("url", "visible", "js"):
            try:
                self._sampled(condition, self.is_true_now(condition))
                self._errors.pop(condition, None)
            except Error as error:
                self._errors[condition] = error.message.splitlines()[0]

    def needs_frames(self) -> bool:
        return bool(self._waiting("changes", "reads"))

    def sample_frame(self, frame: bytes) -> None:
        self.sample_changes(frame)
        for condition in self._waiting("reads"):
            text = self._witness.text(frame)
            self._sampled(condition, bool(re.search(str(condition.reads), text, re.IGNORECASE)))

    def sample_changes(self, frame: bytes) -> None:
        for condition in self._waiting("changes"):
            if condition in self._idle:
                self._hits[condition] += self._idle[condition].broken_by(frame)

    def conclude(self) -> None:
        """A last look. `sees` is asked only here, because each question is paid for."""
        self.sample_page()
        if not self._waiting("changes", "reads", "sees"):
            return
        with suppress(Error):
            if canvas := find_canvas(self._page, self._selector):
                frame = canvas.photograph()
                self.sample_frame(frame)
                for condition in self._waiting("sees"):
                    self._hits[condition] += self._witness.sees(frame, str(condition.sees))

    def _sampled(self, condition: Condition, is_true: bool) -> None:
        self._is_stale &= is_true
        self._hits[condition] += is_true and not self._is_stale

    def _waiting(self, *kinds: str) -> list[Condition]:
        return [c for c, hits in self._hits.items() if self.armed and not hits and c.kind in kinds]

    def is_true_now(self, condition: Condition) -> bool:
        """Of a `url`, `visible` or `js` condition, whatever it has been before."""
        if condition.url:
            return any(url_matches(condition.url, tab.url) for tab in tabs_of(self._page))
        if condition.visible:
            return any(
                frame.locator(condition.visible).filter(visible=True).count()
                for frame in all_frames(self._page)
            )
        canvas = find_canvas(self._page, self._selector)
        frame = canvas.frame if canvas else tabs_of(self._page)[0].main_frame
        return bool(
            frame.evaluate(
                f"""async () => {{
                    const value = ({str(condition.js).strip().rstrip(";")}\n);
                    return !!(await (typeof value === 'function' ? value() : value));
                }}"""
            )
        )

    def _on_answer(self, call: Call) -> None:
        for condition in self._hits if self.armed and call.ok else ():
            if not condition.body and url_matches(condition.response or "", call.url):
                self._hits[condition] += matches(condition.sent, call.sent)

    def _on_exchange(self, exchange: Exchange) -> None:
        for condition in self._hits if self.armed and 200 <= exchange.status < 300 else ():
            if condition.body:
                glob = str(condition.response)
                self._hits[condition] += exchange.matches(glob, condition.sent, condition.body)

    def _on_message(self, message: SocketMessage) -> None:
        for condition in self._waiting("websocket") if message.is_from_the_server else ():
            self._hits[condition] += matches(condition.websocket, message.payload)

    def _on_navigation(self, frame: Frame) -> None:
        if frame.parent_frame is None:
            for condition in self._waiting("url"):
                self._is_stale = False
                self._sampled(condition, url_matches(str(condition.url), frame.url))
