"""Puts the champion to the test, and keeps budget back for that."""

import statistics
import time
from dataclasses import dataclass, replace
from itertools import islice

from loop.bench import Bench
from loop.errors import EnvironmentFailure, LimitReached
from loop.history import History
from loop.limits import Reserve, attempts_left, seconds_used
from loop.meter import Meter
from loop.notebook.notebook import Notebook
from loop.records import Certificate
from loop.referee.certificate import Claim, Target
from loop.referee.score import seed_stream
from loop.referee.track import Run
from loop.settings import Settings
from loop.trial import Trial

_FOR_A_LATE_WINNER = 1 / 20  # of limits.attempts, so that it too can show something


@dataclass
class Certifier:
    settings: Settings
    notebook: Notebook
    bench: Bench
    meter: Meter
    seed: int

    def certify(self, last_chance: bool = False) -> bool:
        """True when the goal is certified.

        While the search can go on, a setback ends the try: mending the failure is usually cheaper
        than outweighing it. On the last chance it goes on until the goal is shown or ruled out.
        """
        target, history = Target.of(self.settings), self.notebook.history
        if target is None or target.is_certified(history):
            return target is not None
        claim = Claim(target, history)
        room = attempts_left(self.settings.limits, history)
        wanted = claim.is_open and self._has_time(0) if last_chance else claim.is_due(room)
        if claim.needed and not (wanted and room >= 1):
            return False
        number = len(history.certificates) + 1
        self.bench.listener.doing(
            f"certificate for experiment {history.champion.number}", int(min(claim.needed, room))
        )
        # A path that no replay reached is given another try.
        known = replace(history.control(history.champion), unreached=())
        trial = Trial(self.bench, self.notebook.champion, room=room, control=known)
        try:
            ending = self._attempt(target, trial, number, last_chance)
        except (EnvironmentFailure, LimitReached, KeyboardInterrupt) as error:
            # What was seen stays on record, so that starting again forgets no failure.
            if any(outcome.status != "void" or outcome.path for outcome in trial.outcomes):
                self._commit(target, trial, number, f"Cut short: {str(error) or 'interrupted'}.")
            raise
        return self._commit(target, trial, number, ending)

    def reserve(self) -> Reserve:
        target, history = Target.of(self.settings), self.notebook.history
        if target is None:
            return Reserve()
        budget, claim = self.settings.limits.attempts or 0, Claim(target, history)
        # Budget that could not win the certificate is better spent on the search.
        if claim.is_within(attempts_left(self.settings.limits, history)):
            pace = statistics.fmean(outcome.seconds for outcome in history.champion_outcomes)
            seconds = claim.needed * pace / self.bench.workers
            return Reserve(claim.needed, seconds if self._has_time(seconds / 2) else 0)
        return Reserve(min(claim.needed, int(budget * _FOR_A_LATE_WINNER)))

    def _attempt(self, target: Target, trial: Trial, number: int, last_chance: bool) -> str:
        """Why it ended, unless the goal was shown."""
        history, started = self.notebook.history, time.monotonic()
        seeds = seed_stream(self.seed, f"certificate {number}")
        claim = Claim(target, history)
        while claim.needed:
            if trial.left < 1:
                return "limits.attempts left no room for more."
            count = int(min(claim.needed, trial.left))
            trial.measure([Run(seed) for seed in islice(seeds, count)], target.is_hit)
            claim = Claim(target, history, trial.outcomes)
            if trial.control.flaw:
                return trial.control.words
            if not claim.is_open:
                break
            if not (last_chance or claim.is_going_well):
                return "The search gets its failures to mend."
            if not self._has_time(time.monotonic() - started):
                return "limits.hours left no time for more."
        return ""

    def _has_time(self, unrecorded: float) -> bool:
        hours = self.settings.limits.hours
        return hours is None or seconds_used(self.notebook.history) + unrecorded < hours * 3600

    def _commit(self, target: Target, trial: Trial, number: int, ending: str) -> bool:
        history = self.notebook.history
        certificate = Certificate(
            number=number,
            champion=history.champion.number,
            after=history.records[-1].number,
            goal=target.goal,
            granted=False,
            reason="",
        )
        certificate = trial.fill(certificate)
        claim = Claim(target, History(history.records, (*history.certificates, certificate)))
        granted = not claim.needed
        reason = f"{claim}" if granted else f"{claim} {ending}".strip()
        certificate = replace(certificate, granted=granted, reason=reason, interval=claim.interval)
        self.notebook.add_certificate(self.meter.stamp(certificate))
        self.bench.listener.recorded(self.notebook.history.certificates[-1])
        return granted
