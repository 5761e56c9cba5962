"""A visit with one mutant planted in it."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from playwright.sync_api import BrowserContext

from loop.kit import camera
from loop.kit.game import Input
from loop.records import Evidence, Mutant, Outcome, Shot
from loop.tasks.browser.mutants.catalog import meters_after, survey_of
from loop.tasks.browser.mutants.picture import JumpingPicture, PictureMutant
from loop.tasks.browser.mutants.traffic import TrafficMutant
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.survey import FIELD, is_shown
from loop.tasks.browser.surveyed_visit import SurveyedVisit

_IN_THE_PAGE = Path(__file__).with_name("page.js").read_text()
_BREAKS = {
    "throw": "() => void setTimeout(() => { throw new TypeError('a planted exception'); }, 500)",
    "context": """c => (c.getContext('webgl2') ?? c.getContext('webgl'))
        .getExtension('WEBGL_lose_context').loseContext()""",
}


class MutatedVisit(SurveyedVisit):
    def __init__(
        self, mutant: Mutant, first_input: int, context: BrowserContext, setup: Setup, *rest: Any
    ) -> None:
        super().__init__(context, setup, *rest)
        self._mutant, self._first_input, self._has_begun = mutant, first_input, False
        # A screen that lies from the start agrees with itself, so only `replies` can expose it.
        from_load = mutant.how == "image" or (mutant.kind == "screen lies" and mutant.round == 1)
        self._traffic = traffic = TrafficMutant(mutant, from_load, setup)
        self._picture = self._picture_for(mutant)
        self._last_result: bytes | None = None
        self._owes_a_break = False
        self._is_on_a_socket = any(glob.startswith("ws") for glob in mutant.addresses)
        if mutant.addresses:
            self.page.context.route(traffic.applies_to, traffic.route)
            self.exchanges.rewrite = traffic.as_replies_sees
        options = {
            "how": mutant.how,
            "pattern": FIELD.replace("NAME", re.escape(mutant.field).replace(r"\-", "-")),
            "amount": mutant.amount,
            "onSocket": self._is_on_a_socket,
            "startsOn": from_load,
            "first": first_input,
        }
        self.inputs.is_shared = True
        self.page.context.add_init_script(f"({_IN_THE_PAGE}\n)({json.dumps(options)})")

    def _picture_for(self, mutant: Mutant) -> PictureMutant | None:
        if not mutant.region:
            return None
        # Motion itself meets a judge of `changes`, so there the result is the picture at rest.
        if mutant.how == "jumps" and self.settings.judges_by_changes:
            return JumpingPicture(mutant.region, self.clock.now)
        picture = PictureMutant(mutant.region)
        if mutant.how == "jumps":
            picture.applies = lambda: not self.judge.met
        return picture

    def time_passed(self) -> None:
        self._break_the_page()
        super().time_passed()

    def round_settled(self) -> None:
        super().round_settled()
        # Once it is caught, the later rounds can be spared.
        if self.meters.breaches:
            self.violation = self.meters.breaches[0].words
        self.violation = self.violation or self.fatal_error
        if self._picture and self._mutant.how == "stale":
            camera.retouch(self.page, None)
            self._last_result = self._photograph()

    def completed(self, outcome: Outcome) -> Outcome:
        """With whether the mutant showed and, if the test passed all the same, a picture of it."""
        mutant, rounds = self._mutant, survey_of(super().completed(outcome)).rounds
        outcome = replace(outcome, mutant=mutant.id, evidence=None)
        reached = self._traffic.was_met or self._has_begun
        if outcome.status != "pass" or outcome.breaches:
            return replace(outcome, effect="showed" if reached else "not_reached")
        if not reached or (
            mutant.addresses and not (self._traffic.was_met or self._is_on_a_socket)
        ):
            return replace(outcome, effect="not_reached")
        if mutant.how in ("add", "zero"):
            texts = ([line.text for line in self._worker.read(r.after)] for r in rounds)
            texts = ([*seen, *meters_after(outcome, n)] for n, seen in enumerate(texts, 1))
            lies = self._traffic.lies
            showed = any(is_shown(lie, seen) for seen in texts for lie in lies)
            showed = showed or bool(lies and mutant.how == "zero")  # OCR misses a lone 0
        elif self._picture:
            showed = self._picture.has_effect
        else:
            showed = self._traffic.has_effect or not mutant.addresses or mutant.how == "silent"
        frames = [
            played.during[-1] if mutant.how == "jumps" and played.during else played.after
            for played in rounds
        ]
        shots = tuple(Shot("the canvas with that bug", frame) for frame in frames[-1:] if showed)
        return replace(
            outcome, effect="showed" if showed else "no_effect", evidence=Evidence(shots=shots)
        )

    def _sent(self, action: Input, by_game: bool) -> None:
        """The game has yet to act on the input, so this is the moment to begin a mutant."""
        super()._sent(action, by_game)
        if self.inputs.count >= self._first_input and not self._has_begun:
            self._begin()
        if by_game:  # else this is a report from the page, during which it cannot be called
            self._break_the_page()
        if self._picture and self._last_result:
            self._picture.freeze_at(self._last_result)
            self._picture.applies = lambda: self.judge.met
            camera.retouch(self.page, self._picture.retouch)

    def _begin(self) -> None:
        how, picture = self._mutant.how, self._picture
        self._has_begun = self._traffic.is_on = True
        self._owes_a_break = how in _BREAKS
        if picture and how != "stale" and self.looks:
            (picture.blank_out if how == "blank" else picture.freeze_at)(self.looks[-1].frame)
            camera.retouch(self.page, picture.retouch)

    def _break_the_page(self) -> None:
        if self._owes_a_break and (canvas := self.canvas()):
            self._owes_a_break = False
            canvas.drawn().evaluate(_BREAKS[self._mutant.how])
