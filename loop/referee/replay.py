"""Whether a seed reproduces an attempt and, if so, whether an edit mends the failing seeds."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle, islice, zip_longest

from loop.records import Outcome
from loop.referee.comparison import Comparison, Effort, PlannedAttempt, Ruling
from loop.referee.history import History
from loop.referee.odds import rate, support
from loop.referee.score import Score, by_cause, height

_FIXED = 0.85  # the share of outcomes that a seed decides, where it reproduces them
_YES, _NO = math.log(8), -math.log(12)
_CARRIED = math.log(25)  # the most that earlier champions count for: this one may fail otherwise
_MOST_PROBES = 10


def reproduces(comparison: Comparison) -> bool:
    """Replays the champion's seeds until that is clear. The answers are kept for the night."""
    if len({height(outcome) for outcome in comparison.champion_runs}) < 2:
        return False  # every seed ends the same way, so none is worth picking
    earlier = sum(map(_evidence, _earlier_reigns(comparison.history)))
    earlier = max(-_CARRIED, min(_CARRIED, earlier))
    usual = comparison.champion.rate > 0.5
    while _NO < (evidence := earlier + _evidence(comparison.champion_runs)) < _YES:
        seeds = by_seed(comparison.champion_runs).values()
        if sum(len(runs) - 1 for runs in seeds) >= _MOST_PROBES:
            break
        # The rarer ending says more when it repeats.
        best = sorted(seeds, key=lambda r: (len(r) // 3, (r[0].status == "pass") == usual, len(r)))
        comparison.run_champion([runs[0].seed for runs in best[: comparison.width]], "replay")
    return evidence > 0


def by_seed(outcomes: Iterable[Outcome]) -> dict[int, list[Outcome]]:
    seeds: dict[int, list[Outcome]] = {}
    for outcome in outcomes:
        seeds.setdefault(outcome.seed, []).append(outcome)
    return seeds


def failing_seeds(comparison: Comparison) -> list[Outcome]:
    """The best run of each seed that mostly fails. Causes take turns, and so do their seeds."""
    tried = Counter(o.seed for record in comparison.history.challengers for o in record.outcomes)
    failing = [
        max((run for run in runs if run.status == "fail"), key=height)
        for runs in by_seed(comparison.champion_runs).values()
        if 2 * sum(run.status == "pass" for run in runs) < len(runs)
    ]
    return _in_turns(by_cause(sorted(failing, key=lambda run: tried[run.seed])))


def passing_seeds(comparison: Comparison) -> list[int]:
    """Those that never failed. Paths take turns, the newest seeds first."""
    paths: dict[int, list[Outcome]] = {}
    for runs in reversed(by_seed(comparison.champion_runs).values()):
        if all(run.status == "pass" for run in runs):
            paths.setdefault(runs[0].path, []).append(runs[0])
    return [run.seed for run in _in_turns(paths.values())]


def has_flaky_failures(comparison: Comparison) -> bool:
    """Whether most failures go away on a replay. No seed can show that those were mended."""
    again = [
        runs[1].status == "pass"
        for runs in by_seed(comparison.champion_runs).values()
        if len(runs) > 1 and runs[0].status == "fail"
    ]
    return sum(again) >= max(3, len(again) / 2)


def _in_turns(groups: Iterable[Sequence[Outcome]]) -> list[Outcome]:
    return [run for turn in zip_longest(*groups) for run in turn if run]


def _earlier_reigns(history: History) -> list[list[Outcome]]:
    reigns: list[list[Outcome]] = []
    for record in history.records[history.baseline.number : history.champion.number + 1]:
        if reigns:
            reigns[-1] += record.rivals
        if record.verdict in ("baseline", "keep"):
            # The replays that won it the title were picked for repeating.
            reigns.append(record.fair_outcomes)
            reigns[-1] += [o for c in history.certificates_of(record) for o in c.outcomes]
    return [Score(reign).outcomes for reign in reigns[:-1]]


def _evidence(outcomes: Sequence[Outcome]) -> float:
    """The log of how much likelier the replays are if seeds decide outcomes than if they do not."""
    seeds = by_seed(outcomes).values()
    heights = Counter(height(runs[0]) for runs in seeds)
    total = 0.0
    for first, *later in (runs for runs in seeds if len(runs) > 1):
        alike = heights[height(first)]
        by_chance = rate((alike, len(seeds) - alike))
        # Later replays count for nothing, lest one odd first run outweigh all other seeds.
        for run in later[:2]:
            total += math.log(1 - _FIXED + _FIXED * (height(run) == height(first)) / by_chance)
    return total


_ENOUGH_FIXED = 3
# Of two equal versions, one passes a seed while the other fails it at most one time in four.
_BY_LUCK, _BY_A_FIX = 0.25, 0.85
_CONFIRMED, _UNCONFIRMED = math.log(35), -math.log(12)  # three wins; two other results
_MOST_PAIRS = 12
_FEWEST_CHECKS, _MOST_CHECKS = 8, 30
_BELIED = -2.5


def replay(comparison: Comparison, effort: Effort) -> Ruling | None:
    """None when replays cannot settle it, and a race must."""
    failing = failing_seeds(comparison)[: round(effort.failing_seeds)]
    if not failing:
        return None
    fixed, tried, fell = _screen(comparison, failing)
    if not fixed or not _confirm(comparison, fixed):
        # Many seeming fixes that do not hold are what a real gain looks like when seeds are weak.
        if has_flaky_failures(comparison) or len(fixed) >= max(2, tried / 2):
            return None
        return _no_fix(comparison, effort, tried, fell, bool(fixed))
    champion, share = comparison.champion, len(fixed) / (tried + 1)
    # The rarer the failure that it fixed, the rarer a new one that would cancel it out.
    checks = round(2 / (share * (1 - rate(champion.tally()))))
    checks = min(_MOST_CHECKS, max(_FEWEST_CHECKS, checks))
    passing = passing_seeds(comparison)[: checks // 2]
    if _breaks_any(comparison, comparison.run_candidate(passing, "replay")):
        return None
    fresh = _bear_out(comparison, effort, min(map(height, fixed)), share, checks - len(passing))
    if fresh is None:
        return None
    verb = "fixed" if any(outcome.status == "pass" for outcome in fixed) else "got further on"
    words = f"Replayed: {verb} {len(fixed)} of {tried} failing seeds"
    words += f", broke 0 of {len(passing)} passing ones" if passing else ""
    return Ruling(True, f"{words}. Fresh: {fresh}; the champion had {champion}.")


def _screen(comparison: Comparison, failing: Sequence[Outcome]) -> tuple[list[Outcome], int, int]:
    """The candidate's runs that got further, and how many seeds it tried and got less far on."""
    fixed: list[Outcome] = []
    tried = fell = 0
    while tried < len(failing) and len(fixed) < _ENOUGH_FIXED and (fixed or fell < 2):
        batch = failing[tried : tried + comparison.width]
        outcomes = comparison.run_candidate([old.seed for old in batch], "replay")
        for new, old in zip(outcomes, batch, strict=True):
            fixed += [new] if height(new) > height(old) else []
            fell += height(new) < height(old)
        tried += len(batch)
    return fixed, tried, fell


def _confirm(comparison: Comparison, fixed: Sequence[Outcome]) -> bool:
    """Both versions run those seeds again, because the screen picked them for looking good."""
    turns, results, evidence = list(fixed), list[bool](), 0.0
    while _UNCONFIRMED < evidence < _CONFIRMED and len(results) < _MOST_PAIRS:
        batch = list(islice(cycle(turns), min(comparison.width, 3)))
        won = _wins(comparison, batch, champion_first=len(results) % 2 == 1)
        # A seed that did not hold was luck, and would count against the others again and again.
        waiting = [target for target in turns if target not in batch]
        turns = waiting + [t for t, ok in zip(batch, won, strict=True) if ok] or turns
        results += won
        evidence = support((results.count(True), results.count(False)), _BY_A_FIX, _BY_LUCK)
    return evidence >= _CONFIRMED


def _wins(comparison: Comparison, targets: Sequence[Outcome], champion_first: bool) -> list[bool]:
    """Whether the candidate alone repeats each of its results."""
    order = champion_first, not champion_first

    def favours(run: PlannedAttempt, outcome: Outcome, target: Outcome) -> bool:
        return (height(outcome) >= height(target)) != run.rival

    if len(targets) == 1:  # the first run may spare the second
        runs = [PlannedAttempt(targets[0].seed, rival, "replay") for rival in order]
        return [all(favours(run, comparison.run([run])[0], targets[0]) for run in runs)]
    runs = [PlannedAttempt(target.seed, rival, "replay") for target in targets for rival in order]
    ran = list(zip(runs, comparison.run(runs), strict=True))
    return [
        all(favours(run, outcome, target) for run, outcome in ran[2 * index : 2 * index + 2])
        for index, target in enumerate(targets)
    ]


def _bear_out(
    comparison: Comparison, effort: Effort, bar: float, share: float, least: int
) -> Score | None:
    """Fresh seeds, unless they belie the fix: an edit may know the failing seeds by heart."""
    before = rate(comparison.champion.tally(bar))
    fresh: list[Outcome] = []
    while True:
        batch = comparison.run_candidate(
            comparison.new_seeds(max(comparison.width, least - len(fresh)))
        )
        if _breaks_any(comparison, batch):
            return None
        fresh += batch
        evidence = support(Score(fresh).tally(bar), before + (1 - before) * share, before)
        if evidence < _BELIED:
            return None
        if evidence >= effort.proof or len(fresh) >= _MOST_CHECKS:
            return Score(fresh)


def _breaks_any(comparison: Comparison, outcomes: Sequence[Outcome]) -> bool:
    """Whether the candidate gets less far on a seed than the champion twice: once may be luck."""
    failures = [outcome for outcome in outcomes if outcome.status != "pass"]
    theirs = comparison.run_champion([failure.seed for failure in failures], "replay")
    ahead = [old for old, new in zip(theirs, failures, strict=True) if height(old) > height(new)]
    again = comparison.run_candidate([old.seed for old in ahead], "replay")
    return any(height(new) < height(old) for old, new in zip(ahead, again, strict=True))


def _no_fix(comparison: Comparison, effort: Effort, tried: int, fell: int, seemed: bool) -> Ruling:
    words = f"Replayed: fixed 0 of {tried} failing seeds"
    words += " (a seeming fix did not hold when both versions ran again)" if seemed else ""
    if fell >= 2:
        return Ruling(False, f"{words}, and got less far on {fell}.")
    checked = comparison.run_candidate(
        passing_seeds(comparison)[: round(effort.passing_seeds)], "replay"
    )
    broke = len(checked) - Score(checked).passes
    words += f", broke {broke} of {len(checked)} passing ones" if checked else ""
    verdict = f"{words}." if broke else f"A tie. {words}."
    return Ruling(False, f"{verdict} The champion has {comparison.champion}.", tied=not broke)
