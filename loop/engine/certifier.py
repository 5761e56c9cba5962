"""Puts the champion to the test, and keeps budget back for that."""

import statistics
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from loop.engine.budget import OutOfRoom, Reserve
from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Certificate, Control, Outcome
from loop.referee.certificate import Claim, GoalTarget
from loop.referee.comparison import Comparison, PlannedAttempt
from loop.referee.metric import Pair, gain_of, in_words, is_exact, repeats_exactly
from loop.referee.score import Score, seed_stream
from loop.system.signals import uninterrupted

_FOR_A_LATE_WINNER = 1 / 20  # of limits.attempts, so that it too can show something
_PAIRS = 12
_NO_GAIN = "Too few pairs with the baseline were completed to give the gain."
_NO_BASELINE = "No gain is given: git does not have the baseline's files, as in a shallow clone."
_SLACK, _SETTING_UP = 1.25, 0.02  # an attempt takes longer than its test: times, and seconds


class Certifier:
    def __init__(self, night: Night) -> None:
        self.night, self.settings, self.notebook = night, night.study.settings, night.notebook

    def certify_if_due(self) -> bool:
        """True when the goal is certified. A setback ends the try, since mending the failure is
        usually cheaper than outweighing it."""
        return self._certify(last_chance=False)

    def last_try(self) -> bool:
        """The search is over, so it goes on until the goal is shown or ruled out."""
        return self._certify(last_chance=True)

    def _certify(self, last_chance: bool) -> bool:
        target, history = GoalTarget.of(self.settings), self.notebook.history
        if target is None or target.is_certified(history):
            return target is not None
        claim = Claim(target, history)
        room, begun = self.night.budget.attempts_left, self.night.budget.usage.certifying
        wanted = claim.is_open if last_chance else claim.is_due(room)
        if claim.needed and not (
            begun or (wanted and room >= 1 and self.night.budget.seconds_left > 0)
        ):
            return False
        number = len(history.certificates) + 1
        self.night.listener.doing(
            f"certificate for experiment {history.champion.number}", int(min(claim.needed, room))
        )
        # A path that no replay reached is given another try.
        known = replace(history.control(history.champion), unreached=())
        if self._controls_to_repeat:
            known = Control()  # nothing in a certificate rests on fast attempts
        measurement = Measurement(
            self.night.task,
            self.night.scheduler,
            self.notebook.champion,
            self.night.budget.allowance(),
            known,
        )
        measurement.resume(begun)
        try:
            ending = self._attempt(target, measurement, number, last_chance)
        except OutOfRoom as error:
            ending = f"limits.{error.limit} left no room for more."
        except (EnvironmentFailure, LimitReached, KeyboardInterrupt) as error:
            # What was seen stays on record, so that starting again forgets no failure.
            if any(outcome.status != "void" or outcome.path for outcome in measurement.outcomes):
                self._commit(
                    target, measurement, number, f"Cut short: {str(error) or 'interrupted'}."
                )
            raise
        return self._commit(target, measurement, number, ending, compare=True)

    def reserve(self) -> Reserve:
        target, history = GoalTarget.of(self.settings), self.notebook.history
        if target is None:
            return Reserve()
        budget, claim = self.night.budget, Claim(target, history)
        # Budget that could not win the certificate is better spent on the search.
        if claim.is_within(budget.attempts_left):
            real = [o for o in (*history.champion_outcomes, *history.champion.checks) if not o.fast]
            pace = statistics.fmean(o.seconds for o in real or history.champion_outcomes)
            # The extra attempts have room kept too, unless they would take it all.
            spare = budget.attempts_left - claim.needed
            needed = claim.needed + (extra if (extra := self._extra) <= spare else 0)
            seconds = needed * (pace * _SLACK + _SETTING_UP) / self.night.scheduler.real_workers
            usd = claim.needed * budget.usage.usd_an_attempt * _SLACK
            return Reserve(
                needed,
                seconds if seconds / 2 < budget.seconds_left else 0,
                usd if usd / 2 < budget.usd_left else 0,
            )
        return Reserve(min(claim.needed, int((budget.limits.attempts or 0) * _FOR_A_LATE_WINNER)))

    def _attempt(
        self, target: GoalTarget, measurement: Measurement, number: int, last_chance: bool
    ) -> str:
        """Why it ended, unless the goal was shown."""
        history, begun = self.notebook.history, {outcome.seed for outcome in measurement.outcomes}
        seeds = (s for s in seed_stream(self.night.seed, f"certificate {number}") if s not in begun)

        def goes_on(outcome: Outcome) -> bool:
            self.night.budget.usage.note(outcome)
            return target.is_hit(outcome)

        measurement.measure([])  # the control, for passes from before a kill
        claim = Claim(target, history, measurement.outcomes)
        while claim.needed:
            if measurement.left < 1:
                return "limits.attempts left no room for more."
            count = int(min(claim.needed, measurement.left))
            measurement.measure([PlannedAttempt(seed) for seed in islice(seeds, count)], goes_on)
            claim = Claim(target, history, measurement.outcomes)
            if measurement.control.flaw:
                return measurement.control.words
            if not claim.is_open:
                break
            if not (last_chance or claim.is_going_well):
                return "The search gets its failures to mend."
        return ""

    def _commit(
        self,
        target: GoalTarget,
        measurement: Measurement,
        number: int,
        ending: str,
        compare: bool = False,
    ) -> bool:
        history = self.notebook.history
        certificate = Certificate(
            number=number,
            champion=history.champion.number,
            after=history.records[-1].number,
            goal=target.goal,
            granted=False,
            reason="",
        )
        certificate = measurement.fill(certificate)
        claim = Claim(target, history.with_entry(certificate))
        granted = not claim.needed
        reason = f"{claim}" if granted else f"{claim} {ending}".strip()
        certificate = replace(certificate, granted=granted, reason=reason, interval=claim.interval)
        try:
            if compare and granted and self._pairs:
                certificate = self._with_gain(certificate)
        finally:  # the goal has been shown, whatever becomes of the comparison
            with uninterrupted(), self.night.budget.usage.charging(certificate) as charged:
                self.notebook.add_certificate(charged)
        self.night.listener.recorded(self.notebook.history.certificates[-1])
        return granted

    @property
    def _extra(self) -> int:
        """The attempts for a metric's gain, or for repeating controls that were fast."""
        return 2 * self._pairs + len(self._controls_to_repeat)

    @property
    def _controls_to_repeat(self) -> list[Outcome]:
        history = self.notebook.history
        if history.champion.control.flaw or history.champion_certificates:
            return []
        return [outcome for outcome in history.champion.controls if outcome.fast]

    @property
    def _pairs(self) -> int:
        """With the baseline, to measure a metric's gain."""
        command, history = self.settings.command, self.notebook.history
        if not (command and command.metric) or history.champion.version == history.start.version:
            return 0
        is_steady = is_exact(Score(history.champion_outcomes)) and is_exact(
            Score(history.start.outcomes)
        )
        return 2 if is_steady else max(_PAIRS, self.settings.attempts)

    def _with_gain(self, certificate: Certificate) -> Certificate:
        command, history = self.settings.command, self.notebook.history
        assert command and command.metric
        if (baseline := self.notebook.version(history.start)) is None:
            return replace(certificate, reason=f"{certificate.reason} {_NO_BASELINE}")
        self.night.listener.doing(f"its gain over the baseline, in {self._pairs} pairs")
        measurement = Measurement(
            self.night.task,
            self.night.scheduler,
            self.notebook.champion,
            self.night.budget.allowance(),
            champion=baseline,
        )
        comparison = Comparison(
            history, measurement, seed_stream(self.night.seed, f"gain {certificate.number}")
        )
        pairs: list[Pair] = []
        with suppress(EnvironmentFailure, LimitReached):
            while len(pairs) < self._pairs or (len(pairs) < _PAIRS and not repeats_exactly(pairs)):
                count = max(1, min(self.night.scheduler.pairs, self._pairs - len(pairs)))
                pairs += comparison.run_timed_pairs(comparison.new_seeds(count))
        gain = gain_of(pairs, command, self._pairs == 2 and repeats_exactly(pairs))
        words = in_words(gain, command.metric, len(pairs)) if gain else _NO_GAIN
        paired, reason = (
            len(measurement.outcomes) + len(measurement.rivals),
            f"{certificate.reason} {words}",
        )
        return replace(certificate, gain=gain, paired=paired, reason=reason)
