"""`referee: adaptive`: spends attempts where they can change the verdict."""

import math
import statistics
from dataclasses import dataclass

from loop.referee.comparison import Comparison, Effort, Ruling
from loop.referee.leaner import lean
from loop.referee.metric import is_exact, race_values, watch_value
from loop.referee.odds import rate, split_support
from loop.referee.race import race
from loop.referee.replay import replay, reproduces
from loop.referee.score import PASS, Score, fail_alike, height
from loop.referee.trim import Trim
from loop.study.settings import Settings

_MARGIN = 0.05


@dataclass(frozen=True)
class AdaptiveReferee:
    settings: Settings

    @property
    def least_attempts(self) -> int:
        return 3 if self.settings.command and self.settings.command.metric else 8

    def width(self, workers: int) -> int:
        return 1 + round(self._effort.ahead * (workers - 1))

    def review(self, comparison: Comparison) -> str:
        return (
            watch_value(comparison)
            if self._has_values(comparison)
            else watch(comparison, self._effort)
        )

    def decide(self, comparison: Comparison, trim: Trim) -> Ruling:
        if refusal := trim.refusal(comparison):
            return refusal
        if (command := self.settings.command) and self._has_values(comparison):
            # As under `simple`, passes come before values.
            if comparison.champion.rate < 1 and not (decision := self._by_passes(comparison)).tied:
                return decision
            if trim.forfeits_metric(command):
                return trim.forfeit(Ruling(False, "No more passes."))
            return race_values(comparison, command, trim.smaller)
        decision = self._by_passes(comparison)
        # With no passes, the code that an edit removes may only be code that was never reached.
        if not decision.tied or not comparison.champion.passes:
            return decision
        # Checks are the slow part of a test, so weakening one must not pass for saving time.
        if trim.weakened:
            return trim.forfeit(decision)
        return lean(comparison, decision, trim.smaller, self._margin)

    def afresh(self, comparison: Comparison) -> int:
        exact = (
            self._has_values(comparison)
            and len(comparison.candidate) == 2
            and is_exact(comparison.champion)
        )
        stuck = self.settings.may_stop_early and fail_alike(comparison.candidate)
        # It won by its catches, so the race that it ran without a failure does not flatter it.
        raced = Score(outcome for outcome in comparison.candidate if not outcome.role)
        unflattered = self._is_flawless(comparison) and raced.rate == 1
        is_known = exact or stuck or (unflattered and raced.attempts >= self.settings.attempts)
        return 0 if is_known else self.settings.attempts

    def _by_passes(self, comparison: Comparison) -> Ruling:
        effort, repeats = self._effort, reproduces(comparison)
        # The certificate will look for rare failures, so a race need only show harm.
        longest = self.settings.attempts if self._is_flawless(comparison) else None
        return (replay(comparison, effort) if repeats else None) or race(
            comparison, effort, repeats, longest, self.settings.may_stop_early
        )

    def _is_flawless(self, comparison: Comparison) -> bool:
        """A champion that never fails, and is still being edited because it lacks catches."""
        return bool(self.settings.catch_goal) and comparison.champion.rate == 1

    def _has_values(self, comparison: Comparison) -> bool:
        return comparison.champion.value is not None

    @property
    def _effort(self) -> Effort:
        return Effort.within(self.settings.limits.attempts)

    @property
    def _margin(self) -> float:
        goal = self.settings.goal
        return min(_MARGIN, 1 - goal.pass_rate) if goal and goal.pass_rate else _MARGIN


_SURE = math.log(1500)  # it is asked at every experiment, so it must seldom cry wolf
_RECENT = 30


def watch(comparison: Comparison, effort: Effort) -> str:
    """Runs the champion once, and again for as long as it keeps giving cause for doubt."""
    for _ in range(_RECENT):
        latest = comparison.run_champion(comparison.new_seeds(1))[0]
        doubt, bar, before, after = _worst_split(comparison.champion)
        if doubt >= _SURE:
            return f"The champion fell from {before} to {after}, so something else has changed."
        if doubt < effort.suspicion or height(latest) >= bar:
            break
    return ""


def _worst_split(champion: Score) -> tuple[float, float, Score, Score]:
    """The moment at which it most clearly stopped passing, or reaching its usual rung."""
    outcomes = champion.outcomes
    worst = (-math.inf, PASS, champion, champion)
    for bar in sorted({PASS, statistics.median_low(map(height, outcomes[:10]))}):
        hits, misses = champion.tally(bar)
        late_hits = late_misses = 0
        for start in range(len(outcomes) - 1, max(0, len(outcomes) - 1 - _RECENT), -1):
            if height(outcomes[start]) >= bar:
                late_hits += 1
                continue
            late_misses += 1
            before, after = (hits - late_hits, misses - late_misses), (late_hits, late_misses)
            fell = late_hits / sum(after) < 2 / 3 * rate(before) and before[0]
            if fell and (doubt := split_support(before, after)) > worst[0]:
                worst = doubt, bar, Score(outcomes[:start]), Score(outcomes[start:])
    return worst
