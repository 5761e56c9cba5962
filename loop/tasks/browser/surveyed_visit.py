"""A visit whose rounds the harness records for itself, whatever the test looks at."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from playwright.sync_api import Error, Response

from loop.kit import pixels
from loop.kit.game import Input
from loop.kit.replies import Exchange
from loop.kit.tabs import frame_of
from loop.records import Evidence, Outcome, SeenReply, SeenRound, Survey
from loop.tasks.browser.resting import TimedFrame, rest_began
from loop.tasks.browser.survey import address_glob
from loop.tasks.browser.visit import Visit
from loop.tasks.browser.webgl import has_webgl

_DURING, _APART = 3, 0.2  # frames of a round under way, and seconds between them
_AT_REST, _PAUSE_MS, _CALM_SECONDS, _MOST_SECONDS = 0.03, 300, 0.25, 10
_REPORT_SOCKETS = """window.WebSocket = new Proxy(WebSocket, {construct(...given) {
    const socket = Reflect.construct(...given);
    window.__nightloop?.("socket", socket.url).catch(() => {});
    return socket;
}});"""


@dataclass
class _Sent:
    number: int
    action: Input
    before: bytes
    seconds: float
    during: list[bytes] = field(default_factory=list)


class SurveyedVisit(Visit):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._rounds: list[tuple[list[_Sent], bytes]] = []  # each with the frame that it left
        self._under_way: list[_Sent] = []
        self._images: list[Response] = []
        self._has_webgl = False
        self._page_sockets: set[str] = set()  # globs of those that no worker opened
        self.page.context.on("response", self._note_image)
        self.page.context.add_init_script(_REPORT_SOCKETS)

    def time_passed(self) -> None:
        super().time_passed()
        if self._wants_a_frame and (frame := self._photograph()):
            self._under_way[-1].during.append(frame)

    def saw(self, frame: bytes) -> None:
        """Where looks are slow, a short spin may be over before the test first waits."""
        super().saw(frame)
        if self._wants_a_frame:
            self._under_way[-1].during.append(frame)

    @property
    def _wants_a_frame(self) -> bool:
        return any(
            len(sent.during) < _DURING
            and self.seconds - sent.seconds > _APART * (len(sent.during) + 1)
            for sent in self._under_way[-1:]
        )

    def round_settled(self) -> None:
        super().round_settled()
        # A test that does not wait for the result must not hide what the result would show.
        frames: list[bytes] = []
        rest_began(self._filming(frames), _has_moved, _CALM_SECONDS, _MOST_SECONDS)
        if frames and self._under_way:
            self._rounds.append((self._under_way, frames[-1]))
        self._under_way = []
        with suppress(Error):  # its drawing was handed to a worker
            canvas = self.canvas()
            self._has_webgl = bool(canvas and has_webgl(canvas))

    def completed(self, outcome: Outcome) -> Outcome:
        if outcome.status != "pass":
            return outcome
        return replace(outcome, evidence=Evidence(survey=self._survey()))

    def _survey(self) -> Survey:
        log, starts = [*filter(self._can_be_mutated, self.exchanges.log)], self._starts()
        ends = [inputs[-1].number for inputs, _ in self._rounds]

        def replies(first: int, last: int) -> tuple[SeenReply, ...]:
            return tuple(self._seen(one) for one in log if first <= one.after_input <= last)

        rounds = tuple(
            SeenRound(
                start.number, start.before, tuple(start.during), after, replies(start.number, end)
            )
            for start, end, (_, after) in zip(starts, ends, self._rounds, strict=True)
        )
        canvas = self.canvas()
        own = (
            image.url
            for image in self._images
            if canvas and frame_of(image.request) is canvas.frame
        )
        images = tuple(address_glob(url, self.private) for url in own)
        opening = replies(0, starts[0].number - 1) if starts else ()
        return Survey(rounds, opening, images, self._has_webgl, self.inputs.count)

    def _can_be_mutated(self, exchange: Exchange) -> bool:
        """A mutant that never reached the game would be scored as if it had."""
        if exchange.is_socket:
            return address_glob(exchange.url, self.private) in self._page_sockets
        return not exchange.by_a_shared_worker

    def _on_report(self, kind: str, x: Any = 0, y: float = 0) -> int | None:
        if kind != "socket":
            return super()._on_report(kind, x, y)
        self._page_sockets.add(address_glob(str(x), self.private))
        return None

    def _starts(self) -> list[_Sent]:
        """A round's own first input. Those before it pass a title screen, or set the stake."""
        answered = {exchange.after_input for exchange in self.exchanges.log}
        again = [sent.action for inputs, _ in self._rounds[1:] for sent in inputs]
        return [
            max(
                inputs, key=lambda s: (s.action in again, s.number in answered, _early(s, answered))
            )
            for inputs, _ in self._rounds
        ]

    def _sent(self, action: Input, by_game: bool) -> None:
        super()._sent(action, by_game)
        for look in self.looks[-1:]:
            self._under_way.append(_Sent(self.inputs.count, action, look.frame, self.seconds))

    def _seen(self, exchange: Exchange) -> SeenReply:
        address = address_glob(exchange.url, self.private)
        return SeenReply(address, exchange.sent, exchange.text, exchange.is_socket)

    def _filming(self, frames: list[bytes]) -> Iterator[TimedFrame]:
        while frame := self._photograph():
            frames.append(frame)
            yield self.seconds, frame
            self.clock.wait(_PAUSE_MS)

    def _photograph(self) -> bytes | None:
        with suppress(Error):  # the page is being replaced
            return canvas.photograph() if (canvas := self.canvas()) else None
        return None

    def _note_image(self, response: Response) -> None:
        is_image = response.headers.get("content-type", "").startswith("image/")
        if (
            is_image
            and response.ok
            and response.url[:4] == "http"
            and "favicon" not in response.url
        ):
            self._images.append(response)


def _has_moved(earlier: bytes, frame: bytes) -> bool:
    return pixels.difference(earlier, frame) >= _AT_REST


def _early(sent: _Sent, answered: set[int]) -> int:
    """Of inputs that the server answered, the first. With no server, the last."""
    return -sent.number if sent.number in answered else sent.number
