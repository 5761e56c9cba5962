"""Keeps a search on the virtual clock for as long as that agrees with the real one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from loop.allowance import OutOfRoom
from loop.history import History
from loop.records import Outcome, Role
from loop.referee.clocks import difference
from loop.settings import Settings
from loop.trial import FOR_THE_CONTROL, Trial

_DIFFERS = "The real clock is used, because the virtual one differs: {}."


def is_virtual(settings: Settings, history: History, task_digest: str = "") -> bool:
    wanted = settings.browser is not None and settings.browser.clock == "virtual"
    return wanted and not any(r.clocks_differ and r.task == task_digest for r in history.records)


def of_the_version(
    settings: Settings, trial: Trial, seeds: Iterator[int], lost: bool = False
) -> str:
    """How the clocks differ for a trial's own version, or ""."""
    return _compare(settings, trial, trial.outcomes, seeds, False, lost)


def of_the_champion(
    settings: Settings, history: History, trial: Trial, seeds: Iterator[int]
) -> str:
    """A certificate or a race may have met an ending that the champion's own check did not."""
    if not trial.virtual:
        return ""
    champion = history.champion
    if history.control(champion).flaw and not champion.control.flaw and champion.controls:
        return _DIFFERS.format("only the certificate's control found that the test cannot fail")
    checks = [*history.champion.checks, *(o for r in history.challengers for o in r.rival_checks)]
    known = [*history.champion_runs, *history.honest(history.champion, checks)]
    return _compare(settings, trial, known, seeds, True, False)


def _compare(
    settings: Settings,
    trial: Trial,
    known: Sequence[Outcome],
    seeds: Iterator[int],
    rival: bool,
    lost: bool,
) -> str:
    if trial.virtual and settings.browser:

        def recheck(picked: Sequence[int], virtual: bool, role: Role) -> list[Outcome]:
            if picked and trial.left - len(picked) < settings.attempts + FOR_THE_CONTROL:
                raise OutOfRoom("attempts", "a baseline on the real clock would not fit")
            return trial.recheck(picked, virtual, role, rival)

        takes_seeds = "{seed}" in settings.browser.url
        with suppress(OutOfRoom):  # the certificate, on the real clock, still has the last word
            if words := difference(known, recheck, None if takes_seeds else seeds, lost):
                return _DIFFERS.format(words)
    return ""
