"""Watches some rounds for `init`, and suggests `rounds`, `meters` and `invariants` from them."""

from dataclasses import dataclass, field

from loop.browser.pool import WorkerLost
from loop.system.listener import Listener
from loop.system.text import counted
from loop.tasks.browser import survey
from loop.tasks.browser.probe.jobs import Approach
from loop.tasks.browser.probe.mapping import Sheet, Spot
from loop.tasks.browser.probe.rounds import RoundsJob
from loop.tasks.browser.probe.screens import Step
from loop.tasks.browser.relations import find_meters, find_money
from loop.tasks.browser.task import BrowserTask

_ROUNDS, _SECONDS, _BATCHES = 6, 120, 3
_USUALLY = 0.7  # a game that breaks its own arithmetic now and then needs the invariant most


@dataclass(frozen=True)
class Watched:
    settings: dict[str, object] = field(default_factory=dict)  # under `browser`
    notes: tuple[str, ...] = ()


def watch_rounds(
    task: BrowserTask, way: Approach, sheet: Sheet, spot: Spot, listener: Listener
) -> Watched:
    """It goes on while numbers change and their arithmetic is unknown, which takes a win."""
    if not any(c.isdigit() for line in task.read(spot.end.frame) for c in line.text):
        return Watched()
    start, rounds = Step(sheet.screen, (spot.action,) * (1 + spot.twice)), []
    settings: dict[str, object] = {}
    changing = []
    for batch in range(_BATCHES):
        listener.doing(f"playing {_ROUNDS} rounds, to see what the numbers on screen do")
        job = RoundsJob(task.setup, 10 * batch + 1, way.route, sheet.path, start, _ROUNDS, _SECONDS)
        try:
            played = task.explore(job, _SECONDS + 120, listener.doing)
        except WorkerLost:
            break
        rounds += played.rounds
        settings |= {"rounds": 2} if played.in_a_row > 1 else {}
        board = survey.moving_region(rounds)
        meters = find_meters(rounds, task.read, task.read_number, board, {}) if rounds else []
        if money := find_money(meters, _USUALLY):
            regions = {meter.name: meter.region for meter in money.meters}
            note = f"Found three meters. `{money.invariant}` held in {sum(money.held)} of "
            note += f"{counted(len(rounds), 'round')}. Check that it is the game's rule."
            return Watched(
                settings | {"meters": regions, "invariants": (money.invariant,)}, (note,)
            )
        if not (changing := [meter for meter in meters if meter.changes]):
            break
    places = ", ".join(f"{meter.name} in {list(meter.region)}" for meter in changing)
    note = f"Rounds change these numbers: {places}. No rule among them was found; if you know one, "
    return Watched(settings, (f"{note}set `meters` and `invariants`.",) if changing else ())
