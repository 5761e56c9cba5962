"""Keeps a search on the virtual clock for as long as that agrees with the real one."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import comb

from loop.records import Outcome
from loop.referee.history import History
from loop.referee.replay import by_seed
from loop.referee.score import Score, height
from loop.study.settings import Browser
from loop.tasks import FastMode, Rerun

_DIFFERS = "The real clock is used, because the virtual one differs: {}."
_ENDINGS = 3
_REPEATS, _FRESH = 4, 8  # attempts on each clock, before a difference counts
_BY_CHANCE = 0.002  # it is asked all night


class ClockCheck(FastMode):
    seed_label = "clocks"
    activity = "checking the virtual clock against the real one"
    baseline_summary = "Measure the champion on the real clock"

    def __init__(self, browser: Browser) -> None:
        self._browser = browser

    def is_trusted(self, history: History, task_digest: str) -> bool:
        has_differed = any(r.clocks_differ and r.task == task_digest for r in history.records)
        return self._browser.clock == "virtual" and not has_differed

    def mismatch(
        self, known: Sequence[Outcome], rerun: Rerun, seeds: Iterator[int], lost: bool
    ) -> str | None:
        words = difference(known, rerun, None if "{seed}" in self._browser.url else seeds, lost)
        return _DIFFERS.format(words) if words else None

    def champions_mismatch(self, past: History, rerun: Rerun, seeds: Iterator[int]) -> str | None:
        """A certificate or a race may have met an ending that the champion's own check did not."""
        champion = past.champion
        if past.control(champion).flaw and not champion.control.flaw and champion.controls:
            return _DIFFERS.format("only the certificate's control found that the test cannot fail")
        checks = [*champion.checks, *(o for r in past.challengers for o in r.rival_checks)]
        known = [*past.champion_runs, *past.honest(champion, checks)]
        return self.mismatch(known, rerun, seeds, lost=False)


def difference(
    runs: Sequence[Outcome], recheck: Rerun, seeds: Iterator[int] | None, lost: bool = False
) -> str:
    """How the clocks differ, or "". It runs only what `runs` leave open.

    `seeds` are new ones, for a site that takes no seed. Of a version that has `lost`, all that
    matters is whether the clock made it fail.
    """
    known = Score(runs).outcomes
    if words := _in_the_large(known):
        return words
    open_ = [o for o in _unchecked(known) if not lost or o.status == "fail"]
    for virtual in (False, True):
        picked = [o.seed for o in open_[: 1 if lost else _ENDINGS] if o.virtual != virtual]
        known += recheck(list(dict.fromkeys(picked)), virtual, "replay")
    for seed, same in by_seed(known).items():
        if not _is_split(same):
            continue
        if seeds is not None:
            sides = _by_clock(o for o in known if o.role != "replay")
            for virtual, fresh in zip((False, True), sides, strict=True):
                known += recheck(list(islice(seeds, max(0, _FRESH - len(fresh)))), virtual, "")
            return _in_the_large(known)
        while _is_split(same) and min(counts := [*map(len, _by_clock(same))]) < _REPEATS:
            same += recheck([seed], counts[1] < counts[0], "replay")
        if _is_split(same):
            real, stepped = (side[0].stage or side[0].status for side in _by_clock(same))
            words = f'seed {seed} ends at "{real}" on the real clock and "{stepped}" on the virtual'
            return f"{words}, {_REPEATS} times each{_suspects(known)}"
    return ""


def _by_clock(runs: Iterator[Outcome] | Sequence[Outcome]) -> tuple[list[Outcome], list[Outcome]]:
    """The real clock's, and the virtual one's."""
    sides: tuple[list[Outcome], list[Outcome]] = [], []
    for run in runs:
        sides[run.virtual].append(run)
    return sides


def _is_split(runs: Sequence[Outcome]) -> bool:
    real, virtual = ({height(run) for run in side} for side in _by_clock(runs))
    return bool(real and virtual and not real & virtual)


def _unchecked(known: Sequence[Outcome]) -> list[Outcome]:
    """An attempt for each way of ending that has yet to be replayed on the other clock."""
    on_both = {seed for seed, runs in by_seed(known).items() if all(_by_clock(runs))}
    endings: dict[object, list[Outcome]] = {}
    for run in known:
        endings.setdefault((run.virtual, height(run), run.path), []).append(run)
    return [runs[0] for runs in endings.values() if not on_both & {run.seed for run in runs}]


def _in_the_large(known: Sequence[Outcome]) -> str:
    """Fisher's exact test on new seeds, of how many reach each rung."""
    real, virtual = _by_clock(o for o in known if o.role != "replay")
    for rung in {height(run) for run in (*real, *virtual)}:
        for ahead, behind in ((real, virtual), (virtual, real)):
            mine, theirs = (sum(height(run) >= rung for run in side) for side in (ahead, behind))
            total = mine + theirs
            ways = sum(
                comb(len(ahead), total - n) * comb(len(behind), n) for n in range(theirs + 1)
            )
            if ways / comb(len(ahead) + len(behind), total) < _BY_CHANCE:
                words = f"it scores {Score(real)} on the real clock and {Score(virtual)}"
                return f"{words} on the virtual{_suspects(known)}"
    return ""


def _suspects(known: Sequence[Outcome]) -> str:
    names = dict.fromkeys(name for run in known for name in run.unstepped)
    return f". The page has {' and '.join(names)}, outside the virtual clock" if names else ""
