"""Where seeds reproduce: does the edit fix the champion's failures, and break nothing else?"""

import math
from collections.abc import Sequence

from loop.records import Outcome
from loop.referee.effort import Effort
from loop.referee.odds import rate, support
from loop.referee.repeats import failing_seeds, has_flaky_failures, passing_seeds
from loop.referee.score import Score, height
from loop.referee.track import Decision, Run, Track

_ENOUGH_FIXED = 3
# Of two equal versions, one passes a seed while the other fails it at most one time in four.
_BY_LUCK, _BY_A_FIX = 0.25, 0.85
_CONFIRMED, _UNCONFIRMED = math.log(35), -math.log(12)
_FEWEST_CHECKS, _MOST_CHECKS = 8, 30
_BELIED = -2.5


def replay(track: Track, effort: Effort) -> Decision | None:
    """None when replays cannot settle it, and a race must."""
    failing = failing_seeds(track)[: round(effort.failing_seeds)]
    if not failing:
        return None
    fixed, tried, fell = _screen(track, failing)
    if not fixed or not _confirm(track, fixed):
        # Many seeming fixes that do not hold are what a real gain looks like when seeds are weak.
        if has_flaky_failures(track) or len(fixed) >= max(2, tried / 2):
            return None
        return _no_fix(track, effort, tried, fell, bool(fixed))
    champion, share = track.champion, len(fixed) / (tried + 1)
    # The rarer the failure that it fixed, the rarer a new one that would cancel it out.
    checks = round(2 / (share * (1 - rate(champion.tally()))))
    checks = min(_MOST_CHECKS, max(_FEWEST_CHECKS, checks))
    passing = passing_seeds(track)[: checks // 2]
    if any(_is_broken(track, outcome) for outcome in track.run_candidate(passing, "replay")):
        return None
    fresh = _bear_out(track, effort, min(map(height, fixed)), share, checks - len(passing))
    if fresh is None:
        return None
    verb = "fixed" if any(outcome.status == "pass" for outcome in fixed) else "got further on"
    words = f"Replayed: {verb} {len(fixed)} of {tried} failing seeds"
    words += f", broke 0 of {len(passing)} passing ones" if passing else ""
    return Decision(True, f"{words}. Fresh: {fresh}; the champion had {champion}.")


def _screen(track: Track, failing: Sequence[Outcome]) -> tuple[list[Outcome], int, int]:
    """The candidate's runs that got further, and how many seeds it tried and got less far on."""
    fixed: list[Outcome] = []
    tried = fell = 0
    while tried < len(failing) and len(fixed) < _ENOUGH_FIXED and (fixed or fell < 2):
        batch = failing[tried : tried + track.width]
        outcomes = track.run_candidate([old.seed for old in batch], "replay")
        for new, old in zip(outcomes, batch, strict=True):
            fixed += [new] if height(new) > height(old) else []
            fell += height(new) < height(old)
        tried += len(batch)
    return fixed, tried, fell


def _confirm(track: Track, fixed: Sequence[Outcome]) -> bool:
    """Both versions run those seeds again, because the screen picked them for looking good."""
    wins = others = 0
    turns = list(fixed)
    while True:
        target = turns.pop(0)
        won = _wins(track, target.seed, height(target), champion_first=(wins + others) % 2 == 1)
        turns += [target] if won or not turns else []
        wins, others = wins + won, others + (not won)
        evidence = support((wins, others), _BY_A_FIX, _BY_LUCK)
        if not _UNCONFIRMED < evidence < _CONFIRMED or wins + others >= 12:
            return evidence >= _CONFIRMED


def _bear_out(track: Track, effort: Effort, bar: float, share: float, least: int) -> Score | None:
    """Fresh seeds, unless they belie the fix: an edit may know the failing seeds by heart."""
    before = rate(track.champion.tally(bar))
    fresh: list[Outcome] = []
    while True:
        batch = track.run_candidate(track.new_seeds(max(track.width, least - len(fresh))))
        if any(_is_broken(track, outcome) for outcome in batch):
            return None
        fresh += batch
        evidence = support(Score(fresh).tally(bar), before + (1 - before) * share, before)
        if evidence < _BELIED:
            return None
        if evidence >= effort.proof or len(fresh) >= _MOST_CHECKS:
            return Score(fresh)


def _wins(track: Track, seed: int, bar: float, champion_first: bool) -> bool:
    """Whether only the candidate reaches the bar. The first run may spare the second."""
    if track.width > 1:
        mine, theirs = track.run_pair(seed, "replay")
        return height(mine) >= bar > height(theirs)
    return all(
        (height(track.run([Run(seed, rival, "replay")])[0]) >= bar) != rival
        for rival in (champion_first, not champion_first)
    )


def _is_broken(track: Track, outcome: Outcome) -> bool:
    """Whether the champion gets further on this seed twice. Once may be a stray failure."""
    if outcome.status == "pass":
        return False
    theirs = track.run_champion([outcome.seed], "replay")[0]
    if height(theirs) <= height(outcome):
        return False
    return height(track.run_candidate([outcome.seed], "replay")[0]) < height(theirs)


def _no_fix(track: Track, effort: Effort, tried: int, fell: int, seemed: bool) -> Decision:
    words = f"Replayed: fixed 0 of {tried} failing seeds"
    words += " (a seeming fix did not hold when both versions ran again)" if seemed else ""
    if fell >= 2:
        return Decision(False, f"{words}, and got less far on {fell}.")
    checked = track.run_candidate(passing_seeds(track)[: round(effort.passing_seeds)], "replay")
    broke = len(checked) - Score(checked).passes
    words += f", broke {broke} of {len(checked)} passing ones" if checked else ""
    return Decision(False, f"{words}. The champion has {track.champion}.", tied=not broke)
