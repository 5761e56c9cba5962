"""Keeps a search on the virtual clock for as long as that agrees with the real one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from loop.engine.budget import OutOfRoom
from loop.engine.measurement import FOR_THE_CONTROL, Measurement
from loop.records import Outcome, Role
from loop.referee.history import History
from loop.study.settings import Settings
from loop.tasks.browser.clock_difference import difference

_DIFFERS = "The real clock is used, because the virtual one differs: {}."


def is_virtual(settings: Settings, history: History, task_digest: str = "") -> bool:
    wanted = settings.browser is not None and settings.browser.clock == "virtual"
    return wanted and not any(r.clocks_differ and r.task == task_digest for r in history.records)


def of_the_version(
    settings: Settings, measurement: Measurement, seeds: Iterator[int], lost: bool = False
) -> str:
    """How the clocks differ for a trial's own version, or ""."""
    return _compare(settings, measurement, measurement.outcomes, seeds, False, lost)


def of_the_champion(
    settings: Settings, history: History, measurement: Measurement, seeds: Iterator[int]
) -> str:
    """A certificate or a race may have met an ending that the champion's own check did not."""
    if not measurement.virtual:
        return ""
    champion = history.champion
    if history.control(champion).flaw and not champion.control.flaw and champion.controls:
        return _DIFFERS.format("only the certificate's control found that the test cannot fail")
    checks = [*history.champion.checks, *(o for r in history.challengers for o in r.rival_checks)]
    known = [*history.champion_runs, *history.honest(history.champion, checks)]
    return _compare(settings, measurement, known, seeds, True, False)


def _compare(
    settings: Settings,
    measurement: Measurement,
    known: Sequence[Outcome],
    seeds: Iterator[int],
    rival: bool,
    lost: bool,
) -> str:
    if measurement.virtual and settings.browser:

        def recheck(picked: Sequence[int], virtual: bool, role: Role) -> list[Outcome]:
            if picked and measurement.left - len(picked) < settings.attempts + FOR_THE_CONTROL:
                raise OutOfRoom("attempts", "a baseline on the real clock would not fit")
            return measurement.recheck(picked, virtual, role, rival)

        takes_seeds = "{seed}" in settings.browser.url
        with suppress(OutOfRoom):  # the certificate, on the real clock, still has the last word
            if words := difference(known, recheck, None if takes_seeds else seeds, lost):
                return _DIFFERS.format(words)
    return ""
