"""Runs one version against mutants, each on a seed that passes when the game is healthy."""

from collections.abc import Sequence
from dataclasses import replace

from loop.records import Mutant, MutantResult, Outcome, PlantedFault
from loop.referee.events import healthy_passes
from loop.study.settings import Browser
from loop.system.text import one_line
from loop.tasks import MutantRun, RunWithFaults
from loop.tasks.browser.mutants.catalog import Catalog, fresh_variants, is_same, survey_of
from loop.tasks.browser.survey import Read

_ROUNDS = 9  # healthy ones, that the mutants are drawn from
_LEAST_SEEDS, _MOST_SEEDS = 3, 12
_TRIES = 2  # seeds, for a mutant that shows on none


def start_mutant_run(
    browser: Browser, seeds: Sequence[int], run: RunWithFaults, read: Read
) -> "BrowserMutantRun | None":
    wanted, left = max(_LEAST_SEEDS, _ROUNDS // browser.rounds), list(seeds[:_MOST_SEEDS])
    healthy: list[Outcome] = []
    while left and len(healthy) < wanted:
        batch, left = left[: wanted - len(healthy)], left[wanted - len(healthy) :]
        passes = healthy_passes(run([(seed, PlantedFault()) for seed in batch]))
        healthy += [outcome for outcome in passes if survey_of(outcome).rounds]
    return BrowserMutantRun(browser, healthy, run, read) if healthy else None


class BrowserMutantRun(MutantRun):
    def __init__(
        self, browser: Browser, healthy: Sequence[Outcome], run: RunWithFaults, read: Read
    ) -> None:
        self._healthy, self._run, self._rounds = healthy, run, browser.rounds
        self._catalog = Catalog(browser, healthy, read)

    def test(self, known: Sequence[MutantResult], trust: bool) -> list[MutantResult]:
        """All that are unsettled run together, so that no worker waits for another's mutant."""
        trusted = {result.mutant for result in known if trust and result.status == "caught"}
        seeds = {result.mutant: self._seeds_for(result) for result in known}
        results = {mutant: MutantResult(mutant, "not_reached") for mutant in seeds}
        failed: set[tuple[Mutant, int]] = set()  # once, which may be chance
        while due := {mutant: left[0] for mutant, left in seeds.items() if left}:
            for mutant, outcome in self._plant(due).items():
                if _fails(outcome) and not (mutant in trusted or (mutant, outcome.seed) in failed):
                    failed.add((mutant, outcome.seed))
                    continue
                results[mutant] = result = _result(mutant, outcome)
                has_shown = result.status in ("caught", "survived")
                seeds[mutant] = [] if has_shown else seeds[mutant][1:]
        return [replace(results[result.mutant], fresh=result.fresh) for result in known]

    def new(self, known: Sequence[MutantResult]) -> list[MutantResult]:
        new = [m for m in self._catalog.mutants() if not any(is_same(m, r.mutant) for r in known)]
        return [MutantResult(mutant, "not_reached") for mutant in new]

    def fresh(self, seed: int) -> list[MutantResult]:
        variants = fresh_variants(self._catalog.mutants(), self._rounds, seed)
        return [MutantResult(mutant, "not_reached", fresh=True) for mutant in variants]

    def _seeds_for(self, known: MutantResult) -> list[Outcome]:
        """Healthy attempts that reach the mutant's round, the likeliest to show it first. Then
        the plainest: a planted picture would hide a bonus dialog, which no real bug of it does."""
        mutant, shows = known.mutant, self._catalog.is_likely_to_show
        reaching = [o for o in self._healthy if len(survey_of(o).rounds) >= mutant.round]
        reaching.sort(
            key=lambda o: (not shows(mutant, o), survey_of(o).inputs, o.seed != known.seed)
        )
        return reaching[: 1 if known.status == "no_effect" else _TRIES]

    def _plant(self, tries: dict[Mutant, Outcome]) -> dict[Mutant, Outcome]:
        faults = [
            (healthy.seed, PlantedFault(0, m, survey_of(healthy).rounds[m.round - 1].first_input))
            for m, healthy in tries.items()
        ]
        return dict(zip(tries, self._run(faults), strict=True))


def _fails(outcome: Outcome) -> bool:
    """As the export would. A failure that came before the mutant did is chance."""
    return outcome.effect != "not_reached" and (outcome.status == "fail" or bool(outcome.breaches))


def _result(mutant: Mutant, outcome: Outcome) -> MutantResult:
    if _fails(outcome):
        words = one_line(next(iter(outcome.breaches), outcome.error))
        return MutantResult(mutant, "caught", outcome.seed, words)
    if outcome.effect in ("not_reached", "no_effect"):
        return MutantResult(mutant, outcome.effect, outcome.seed)
    return MutantResult(mutant, "survived", outcome.seed)
