"""Watches more rounds for `init`, and suggests `meters`, `invariants` and checks from them."""

from dataclasses import dataclass, field

from loop.browser.pool import WorkerLost
from loop.coders.explorer.areas import area_of
from loop.coders.explorer.checks import number_checks, stay_on_screen
from loop.coders.explorer.plan import RoundCheck
from loop.system.listener import Listener
from loop.system.text import counted
from loop.tasks.browser.probe.approach import Approach
from loop.tasks.browser.probe.rounds import Round, RoundsJob
from loop.tasks.browser.probe.watching import Response
from loop.tasks.browser.relations import find_meters, find_money
from loop.tasks.browser.survey import inner
from loop.tasks.browser.task import BrowserTask

_SECONDS, _BATCHES = 90, 3
_USUALLY = 0.7  # a game that breaks its own arithmetic now and then needs the invariant most


@dataclass(frozen=True)
class Watched:
    played: tuple[Response, ...] = ()  # every round so far
    settings: dict[str, object] = field(default_factory=dict)  # under `browser`
    checks: tuple[RoundCheck, ...] = ()
    notes: tuple[str, ...] = ()


def watch_rounds(
    task: BrowserTask, way: Approach, found: Round, is_virtual: bool, listener: Listener
) -> Watched:
    """It goes on while numbers change and their arithmetic is unknown, which takes a win."""
    if not found.is_full:  # a move has no result to do sums with
        rounds = [response.seen for response in found.played]
        return Watched(found.played, checks=tuple(stay_on_screen(rounds, task.read, None, ())))
    # A button that lights up beside the reels stretches their box, perhaps over a meter.
    played, board = found.played, inner(area_of(found), 0.1)
    for batch in range(1, _BATCHES + 1):
        listener.doing("playing more rounds, to see what the numbers on screen do")
        job = RoundsJob(task.setup, 10 * batch + 1, way.route, found, is_virtual, _SECONDS)
        try:
            played += tuple(task.explore(job, _SECONDS + 120, listener.doing))
        except WorkerLost:
            return Watched(played)
        rounds = [response.seen for response in played]
        meters = find_meters(rounds, task.read, task.read_number, board, {})
        money, changing = find_money(meters, _USUALLY), [m for m in meters if m.follows_rounds]
        if money or not changing:
            break
    checks = (
        *number_checks(rounds, meters, money),
        *stay_on_screen(rounds, task.read, board, meters),
    )
    if money:
        regions = {meter.name: meter.region for meter in money.meters}
        note = f"Found three meters. `{money.invariant}` held in {sum(money.held)} of "
        note += f"{counted(len(rounds), 'round')}. Check that it is the game's rule."
        settings: dict[str, object] = {"meters": regions, "invariants": (money.invariant,)}
        return Watched(played, settings, checks, (note,))
    places = ", ".join(f"{meter.name} in {list(meter.region)}" for meter in changing)
    note = f"Rounds change these numbers: {places}. No rule among them was found; if you know one, "
    notes = (f"{note}set `meters` and `invariants`.",) if changing else ()
    return Watched(played, {}, checks, notes)
