"""Where no seed can be picked: candidate and champion run turn about, and a loser is dropped."""

from dataclasses import dataclass

from loop.records import Outcome
from loop.referee.comparison import Comparison, Effort, Ruling
from loop.referee.odds import luck, rate, support
from loop.referee.score import PASS, Score, fail_alike, height

_WINDOW = 100  # older attempts of the champion may have met another site
_LONGEST = 120
_LUCK_TODAY = 8  # times the luck that is allowed against the champion's whole record
_ODDS, _LEAST_HOPE = 5, 0.3  # the gain worth looking for: a ratio of odds, and a rate
_PROMISING = 1.0
_CHANGED = 0.02
_IN_REACH = 0.08
_WELL_KNOWN = 40  # attempts of the champion


@dataclass(frozen=True)
class _Standing:
    candidate: Score
    champion: Score  # its recent record, this race included
    today: Score  # the champion in this race alone

    @property
    def bar(self) -> float:
        """A pass or, if it looks likelier, a lower rung that the champion often falls short of."""
        rungs = sorted({height(outcome) for outcome in self.candidate.outcomes} - {PASS})
        missed = max(1, self.champion.attempts / 4)
        bars = [PASS, *(bar for bar in rungs if self.champion.tally(bar)[1] >= missed)]
        return max(bars, key=self.promise)

    def promise(self, bar: float) -> float:
        """The log odds that the candidate is a gain, against its being as the champion is."""
        now = rate(self.champion.tally(bar))
        hoped = max(_LEAST_HOPE, _ODDS * now / (1 - now + _ODDS * now))
        return support(self.candidate.tally(bar), hoped, now)

    def leads(self, rival: Score, bar: float, rarity: float) -> bool:
        return luck(self.candidate.tally(bar), rival.tally(bar)) <= rarity

    def is_no_worse(self, bar: float) -> bool:
        """A higher rung wins only where passes tie, and where it is not paid for further down."""
        return bar == PASS or (
            self.candidate.rate >= self.champion.rate
            and self.candidate.lead_on_ladder(self.champion) > 0
        )

    def is_out_of_reach(self, bar: float) -> bool:
        """The champion fails too seldom for any lead to show within a race."""
        misses = self.candidate.tally(bar)[1]
        best = luck((_LONGEST - misses, misses), self.champion.tally(bar))
        return self.champion.attempts >= _WELL_KNOWN and best > _IN_REACH

    def __str__(self) -> str:
        today = self.today
        beside = f", {today.passes}/{today.attempts} in this race" if self.champion.passes else ""
        return f"{self.candidate}; the champion had {self.champion}{beside}."


def race(
    comparison: Comparison,
    effort: Effort,
    seeds_repeat: bool,
    longest: int | None = None,
    may_stop_early: bool = False,
) -> Ruling:
    mine: list[Outcome] = []
    today = [outcome for outcome in comparison.rivals if not outcome.role]
    unmatched: list[int] = []
    while True:
        now = _Standing(
            Score(mine), _still_true(comparison.history.champion_outcomes, today), Score(today)
        )
        promise = now.promise(bar := now.bar)
        leads = now.leads(now.champion, bar, effort.luck)
        # The champion's record is not enough: the site may have got easier for both.
        if leads and now.leads(now.today, bar, _LUCK_TODAY * effort.luck) and now.is_no_worse(bar):
            return Ruling(True, f"{'More passes' if bar == PASS else 'Got further'}: {now}")
        hopeless = len(mine) >= 3 and now.is_out_of_reach(bar)
        if may_stop_early and fail_alike(mine):
            hopeless |= fail_alike([*mine, *now.champion.outcomes])
        if promise < -effort.patience or hopeless or len(mine) >= (longest or _LONGEST):
            return _dropped(now)
        behind = promise > _PROMISING and 2 * len(today) < len(mine)
        if unmatched and (leads or behind or now.champion.attempts < len(mine)):
            # Seeds that the candidate did well on would flatter the champion's own score.
            today += comparison.run_champion(
                unmatched[: comparison.width], "replay" if seeds_repeat else ""
            )
            del unmatched[: comparison.width]
        else:
            seeds = comparison.new_seeds(comparison.width)
            mine += comparison.run_candidate(seeds)
            unmatched += seeds


def _still_true(record: list[Outcome], today: list[Outcome]) -> Score:
    """The champion's recent attempts, or only today's if it does plainly better than it did."""
    past, now = Score(record[-_WINDOW:]), Score(today)
    bars = {height(outcome) for outcome in today}
    if any(luck(now.tally(bar), past.tally(bar)) < _CHANGED for bar in bars):
        return now
    return Score([*record, *today][-_WINDOW:])


def _dropped(now: _Standing) -> Ruling:
    expected = now.champion.rate * now.candidate.attempts
    no_pass_where_due = not now.candidate.passes and expected >= min(2, now.candidate.attempts / 3)
    if no_pass_where_due or luck(now.champion.tally(), now.candidate.tally()) < 0.05:
        return Ruling(False, f"Fewer passes: {now}")
    if not now.champion.passes and now.champion.lead_on_ladder(now.candidate) >= 0.5:
        return Ruling(False, f"Got less far: {now}")
    return Ruling(False, f"A tie, as far as the attempts show: {now}", tied=True)
