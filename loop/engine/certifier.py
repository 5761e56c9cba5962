"""Puts the champion to the test, and keeps budget back for that."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from loop.engine.budget import OutOfRoom, Reserve
from loop.engine.catching import measure_catches
from loop.engine.gain import pairs_for_gain, with_gain
from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Certificate, Control, MutantResult, Outcome, PlantedFault
from loop.referee.catches import Catches
from loop.referee.certificate import Claim, GoalTarget
from loop.referee.comparison import PlannedAttempt
from loop.referee.events import ANY, count_events, events_of, healthy_passes, one_for_each, repeats
from loop.referee.game_bugs import is_nearly_always_broken
from loop.referee.score import Score, seed_stream
from loop.system.signals import uninterrupted
from loop.system.text import counted, span

_FOR_A_LATE_WINNER = 1 / 20  # of limits.attempts, so that it too can show something
_MOST_PINNED, _FRESH_MUTANTS = 6, 15  # attempts
_WORTH_SAYING = 10  # seconds
_SLACK = 1.25  # times the usual dollars of an attempt


class Certifier:
    def __init__(self, night: Night) -> None:
        self.night, self.settings, self.notebook = night, night.study.settings, night.notebook
        # Of the champion, if it has just met the real ones.
        self.mutants: Sequence[MutantResult] = ()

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
        caught = history.mutants(history.champion)
        if caught and not target.catches_enough(caught):
            return False
        claim = Claim(target, history)
        room, begun = self.night.budget.attempts_left, self.night.budget.usage.certifying
        wanted = claim.is_open if last_chance else claim.is_due(room)
        if claim.needed and not (
            begun or (wanted and room >= 1 and self.night.budget.seconds_left > 0)
        ):
            return False
        number = len(history.certificates) + 1
        self._announce(int(min(claim.needed, room)), int(min(claim.needed + self._extra, room)))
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

    def _announce(self, attempts: int, in_all: int) -> None:
        night, number = self.night, self.night.history.champion.number
        seconds = night.scheduler.seconds_for(in_all, self._timed)
        time = f", about {span(seconds)}" if seconds >= _WORTH_SAYING else ""
        night.listener.doing(f"certificate for experiment {number}{time}", attempts)

    @property
    def _timed(self) -> list[Outcome]:
        return [*self.night.history.champion_outcomes, *self.night.history.champion.checks]

    def reserve(self) -> Reserve:
        target, history = GoalTarget.of(self.settings), self.notebook.history
        if target is None:
            return Reserve()
        budget, claim = self.night.budget, Claim(target, history)
        # Budget that could not win the certificate is better spent on the search.
        if claim.is_within(budget.attempts_left):
            # The extra attempts have room kept too, unless they would take it all.
            spare = budget.attempts_left - claim.needed
            needed = claim.needed + (extra if (extra := self._extra) <= spare else 0)
            seconds = self.night.scheduler.seconds_for(needed, self._timed)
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
        if target.catch_rate:
            earlier = [c.mutants for c in history.champion_certificates if c.mutants]
            if earlier or self.mutants:
                measurement.mutants = self.mutants or earlier[-1]
            else:  # first, since they are fewer than the attempts that a pass rate needs
                seed = next(seed_stream(self.night.seed, f"mutants {number}"))
                measure_catches(self.night, measurement, seed)
            if not target.catches_enough(measurement.mutants):
                return "The search gets the bugs that it misses."
        claim = Claim(target, history, measurement.outcomes)
        controls = [
            PlannedAttempt(outcome.seed, fault=PlantedFault(outcome.dead_from))
            for outcome in ([] if begun else self._controls_to_repeat)
            if outcome.ending == "failed" and outcome.dead_from in history.champion.control.survived
        ]
        while claim.needed:
            if measurement.left < 1:
                return "limits.attempts left no room for more."
            count = int(min(claim.needed, measurement.left))
            planned = [PlannedAttempt(seed) for seed in islice(seeds, count)]
            if controls and measurement.left >= count + len(controls):
                planned, controls = controls + planned, []
            measurement.measure(planned, goes_on)
            claim = Claim(target, history, measurement.outcomes)
            if measurement.control.flaw:
                return measurement.control.words
            if is_nearly_always_broken(measurement.outcomes):
                return "The game breaks its invariants in nearly every attempt."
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
        earlier = [outcome for c in history.champion_certificates for outcome in c.outcomes]
        granted = not claim.needed and target.catches_enough(certificate.mutants)
        passes = Score([*history.honest(history.champion, earlier), *certificate.outcomes]).outcomes
        possible = self.night.task.possible_events(self.notebook.champion)
        seen = count_events(passes, possible) if passes else {}
        words = str(claim), "" if granted else ending, *self._findings(target, certificate)
        certificate = replace(
            certificate,
            granted=granted,
            reason=" ".join(filter(None, words)),
            interval=claim.interval,
            seen=seen,
        )
        try:
            if compare and granted:
                certificate = self._with_caveat(certificate)
                certificate = self._with_pinned_seeds(certificate, measurement, passes)
                certificate = with_gain(self.night, certificate)
        finally:  # the goal has been shown, whatever becomes of the comparison
            with uninterrupted(), self.night.budget.usage.charging(certificate) as charged:
                self.notebook.add_certificate(charged)
        self.night.listener.recorded(self.notebook.history.certificates[-1])
        return granted

    def _findings(self, target: GoalTarget, certificate: Certificate) -> Iterator[str]:
        if breached := sum(bool(outcome.breaches) for outcome in certificate.outcomes):
            left_out = sum(outcome.is_excused for outcome in certificate.outcomes)
            yield f"The game broke an invariant in {counted(breached, 'attempt')}."
            yield f"The test failed in {left_out} of those, which are left out." * bool(left_out)
        if target.catch_rate and certificate.mutants:
            yield f"It catches {Catches(certificate.mutants)}."
        elif self.night.task.has_mutants:
            yield "Catching bugs was not measured."

    def _with_caveat(self, certificate: Certificate) -> Certificate:
        night = self.night
        controls = [*night.history.champion.controls, *certificate.controls]
        caveat = night.task.caveat(
            self.notebook.champion, controls, certificate.mutants, night.listener.doing
        )
        return replace(certificate, reason=" ".join(filter(None, (certificate.reason, caveat))))

    def _with_pinned_seeds(
        self, certificate: Certificate, measurement: Measurement, outcomes: Sequence[Outcome]
    ) -> Certificate:
        """A seed for each event, if a replay shows that they all repeat their attempts."""
        if not self.night.task.pins_seeds:
            return certificate
        chosen = dict(islice(one_for_each(healthy_passes(outcomes)).items(), _MOST_PINNED))
        firsts = list({outcome.seed: outcome for outcome in chosen.values()}.values())
        with suppress(EnvironmentFailure, LimitReached):
            again = measurement.replay([outcome.seed for outcome in firsts])
            if len(again) == len(firsts) and all(map(repeats, firsts, again)):
                shown = {outcome.seed: {ANY, *events_of(outcome)} for outcome in again}
                pinned = {event: o.seed for event, o in chosen.items() if event in shown[o.seed]}
                certificate = replace(certificate, pinned=pinned)
        return measurement.fill(certificate)

    @property
    def _extra(self) -> int:
        """The attempts for a metric's gain, for mutants, and for controls that were fast."""
        mutants = len(self.night.history.mutants(self.night.history.champion))
        mutants += _FRESH_MUTANTS if mutants else 0
        return 2 * pairs_for_gain(self.night) + mutants + len(self._controls_to_repeat)

    @property
    def _controls_to_repeat(self) -> list[Outcome]:
        history = self.notebook.history
        if history.champion.control.flaw or history.champion_certificates:
            return []
        return [outcome for outcome in history.champion.controls if outcome.fast]
