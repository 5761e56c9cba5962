"""A frames game, some frames at a time. The bot runs in the page, and its taps are made here."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from loop.errors import BadInput
from loop.players.bots import Bot, HumanLimits
from loop.players.match import BaseMatch
from loop.players.runtime import PageLost
from loop.players.session import FRAME_MS, AdapterInput, Session
from loop.players.trace import Tick
from loop.study.mistakes import reason
from loop.system.text import one_line

_SCRIPT, _UNPAINTED = (
    Path(__file__).with_name(f"{name}.js").read_text() for name in ("frames", "unpainted")
)
_INPUTS = TypeAdapter(list[AdapterInput])
STRIDE = 250  # frames in one call, so that a long wait for a tap is not taken for a hang


class FrameMatch(BaseMatch):
    """Starts a game in the session. `advance` it until `trace.finished`."""

    def __init__(
        self,
        session: Session,
        bot: Bot,
        seed: int,
        limits: HumanLimits,
        keeps_states: bool = True,
        paints: bool = True,
    ) -> None:
        """Without `paints`, the game is void once it `needed_paint`: play it again, with it."""
        self.needed_paint = False
        notes = {"limits": asdict(limits), "taps": [], "taken": 0, "death": None}
        super().__init__(session, kind="frames", player=bot.name, seed=seed, notes=notes)
        self._cap = math.ceil(self._settings.seconds * 1000 / FRAME_MS)
        self._inputs: list[list[float] | None] = []  # due now: a press at a point, or its release
        self._point, self._is_hovering = (0.0, 0.0), False
        with self._finishing_if_page_lost():
            session.reset(seed)
            self._start()
            session.evaluate(_SCRIPT)
            if not paints:
                session.evaluate(f"void (window.__nightloopNeededPaint = ({_UNPAINTED}\n)())")
            self._install_bot(bot, limits, keeps_states)

    def advance(self, frames: int = STRIDE, bot: bool = True) -> None:
        """Stops early at a tap, which the next call makes. Without `bot`, the bot only looks."""
        with self._finishing_if_page_lost(), self.session.pacing():
            for point in self._inputs:
                self._touch(point)
            self._is_hovering &= bot  # a person moves the mouse too
            reply = self._call("advance", frames, bot)
            self._inputs, self.needed_paint = reply["inputs"], reply["neededPaint"]
            self._record(reply)

    def _install_bot(self, bot: Bot, limits: HumanLimits, keeps_states: bool) -> None:
        scripts = {each.place: each for each in (bot, bot.baseline) if each}
        for index, (place, each) in enumerate(scripts.items()):
            script = f"void __nightloopBots.set({json.dumps(place)}, {each.script})"
            each.check_syntax(self.session)
            self.session.evaluate(f"{script}\n//# sourceURL=nightloop-bot-{index}")
        setup = {
            "bot": bot.place,
            "baseline": bot.baseline and bot.baseline.place,
            "seed": self.trace.seed % 2**32,
            "limits": asdict(limits),
            "frameMs": FRAME_MS,
            "hold": self._settings.hold,
            "cap": self._cap,
            "keepsStates": keeps_states,
        }
        self._call("installBot", setup)

    def _call(self, name: str, *arguments: object) -> Any:
        reply = self.session.call(name, *arguments)
        if "botFault" in reply:
            raise BadInput(one_line(reply["botFault"], 500))
        return reply

    def _start(self) -> None:
        try:
            inputs = _INPUTS.validate_python(self.session.call("opening")["start"])
        except ValidationError as error:
            raise self.session.fault(f"start is wrong: {reason(error.errors()[0])}") from None
        if inputs:
            self.session.call("focus")
            self.session.send(inputs)

    def _touch(self, point: list[float] | None) -> None:
        session = self.session
        if not point:
            return session.touch("End", self._point)
        with session.runtime.guarded():
            left, top = self._corner()
            before, self._point = self._point, (left + point[0], top + point[1])
            if self._is_hovering and before == self._point:  # a move waits for a real frame
                return session.page.mouse.down()
        self._is_hovering = not self._settings.touch
        return session.touch("Start", self._point)

    def _corner(self) -> tuple[float, float]:
        """Of the game's frame, in the viewport."""
        if not self.session.frame.parent_frame:
            return 0, 0
        element = self.session.frame.frame_element()
        if not (box := element.bounding_box()):
            raise PageLost("the game's frame is not shown, so it cannot be tapped")
        left, top = element.evaluate("(frame) => [frame.clientLeft, frame.clientTop]")
        return box["x"] + left, box["y"] + top

    def _record(self, reply: dict[str, Any]) -> None:
        trace = self.trace
        if tap := reply["tap"]:
            trace.notes["taps"].append(tap)
            trace.notes["taken"] += bool(tap["taken_by"])
        for tick in reply["ticks"]:
            score, self.session.ms = tick.get("score"), len(trace.ticks) * FRAME_MS
            if type(score) not in (int, float):
                raise self.session.fault(f"score() must give a number, not {json.dumps(score)}")
            state, choice = json.loads(tick["state"]), tick.get("choice")
            trace.ticks.append(Tick(state=state, score=score, ms=self.session.ms, choice=choice))
            if self._finish_if_stalled(score):
                return
        if reply["over"]:
            trace.notes["death"] = reply["death"]
            self.finish(one_line(str(reply["over"])))
        elif trace.length >= self._cap:
            self.finish(f"the cap of {self._settings.seconds:g} s")
