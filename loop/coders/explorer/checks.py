"""Finds what held in every healthy round, and writes each such thing as a check."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from loop.coders.explorer.plan import Plan, RoundCheck, name_states
from loop.kit import pixels
from loop.kit.regions import Edges
from loop.kit.replies import decode
from loop.kit.vision.ocr import Line, find_phrase
from loop.records import Files, PlantedFault, Request, SeenRound
from loop.referee.events import healthy_passes
from loop.tasks.browser import survey
from loop.tasks.browser.mutants.catalog import survey_of
from loop.tasks.browser.relations import FoundMeter, Money, find_meters, find_money
from loop.tasks.browser.survey import Read
from loop.tasks.browser.task import BrowserTask

_ROUNDS, _MOST_SEEDS = 12, 16
_LOOK = "before = game.look()"


@dataclass(frozen=True)
class _Reading:
    """A number that the test can take once a round has settled."""

    name: str
    code: str
    values: tuple[Decimal, ...]  # in each round
    regions: tuple[tuple[str, Edges], ...] = ()


def find_checks(
    task: BrowserTask, files: Files, seeds: Sequence[int], fast: bool, plan: Plan
) -> list[RoundCheck]:
    rounds: list[SeenRound] = []
    for seed in seeds[:_MOST_SEEDS]:
        if len(rounds) < _ROUNDS:
            outcome = task.attempt(Request(files, seed, PlantedFault(), fast))
            rounds += [
                r for healthy in healthy_passes([outcome]) for r in survey_of(healthy).rounds
            ]
    if not rounds:
        return []
    browser = task.setup.browser
    held = _held(rounds)
    moving = survey.moving_region(rounds)
    board = moving or survey.changed_region(rounds)
    meters = find_meters(rounds, task.read, task.read_number, board, browser.meters)
    money = find_money(meters)
    meters = _renamed(meters, money)
    fields = list(_reply_fields(rounds))
    wins = [r for r in (*fields, *map(_shown, meters)) if any(r.values) and not all(r.values)]
    screens = [task.read(played.after) for played in rounds]
    truths = [*_same_as_replies(meters, fields, held), *_result_matches(plan, screens, wins, held)]
    checks = [
        *([_sums(money, held)] if money and not browser.invariants else []),
        *(_pictures(rounds, board, moving is not None, held) if board else ()),
        *truths,
        *stay_on_screen(rounds, task.read, board, meters),
    ]
    return [
        *([_all_of(checks)] if checks[1:] else []),
        *checks,
        *(() if money else _without_a_rule(meters, held)),
    ]


def number_checks(
    rounds: Sequence[SeenRound], meters: Sequence[FoundMeter], money: Money | None
) -> Iterator[RoundCheck]:
    """For a draft, whose invariant does the sums of the `money`."""
    meters, held = _renamed(meters, money), _held(rounds)
    yield from _same_as_replies(meters, [*_reply_fields(rounds)], held)
    yield from () if money else _without_a_rule(meters, held)


def stay_on_screen(
    rounds: Sequence[SeenRound],
    read: Read,
    board: Edges | None,
    meters: Sequence[FoundMeter],
) -> Iterator[RoundCheck]:
    """For numbers that are no meter, such as two in one line."""
    boxes = [
        box
        for box in survey.changing_numbers(rounds, read, board)
        if all(survey.overlap(box, meter.region) < 0.5 for meter in meters)
        if not any(pixels.emptied(played.before, played.after, box) for played in rounds)
    ]
    if regions := tuple((f"NUMBERS_{n}", box) for n, box in enumerate(boxes, 1)):
        lines = tuple(f"assert not game.emptied(before, {name})" for name, _ in regions)
        summary = "Check that the numbers stay on screen"
        yield RoundCheck(summary, _held(rounds), regions, (_LOOK,), after=lines)


def _without_a_rule(meters: Sequence[FoundMeter], held: str) -> Iterator[RoundCheck]:
    for meter in meters:
        if meter.always_changes:
            yield _changes(meter, held)
        elif meter.follows_rounds and not meter.goes_blank and min(meter.after) >= 0:
            shown, summary = _shown(meter), f"Check that the {meter.name} shows a number"
            yield RoundCheck(summary, held, shown.regions, after=(f"assert {shown.code} >= 0",))


def _held(rounds: Sequence[SeenRound]) -> str:
    return f"That was so in all {len(rounds)} rounds that were watched."


def _renamed(meters: Sequence[FoundMeter], money: Money | None) -> list[FoundMeter]:
    renamed = {meter.region: meter for meter in money.meters} if money else {}
    return [renamed.get(meter.region, meter) for meter in meters]


def _shown(meter: FoundMeter) -> _Reading:
    constant = meter.name.upper()
    code = f"vision.number({constant}{', blank=0' * meter.goes_blank})"
    return _Reading(meter.name, code, meter.after, ((constant, meter.region),))


def _sums(money: Money, held: str) -> RoundCheck:
    balance, bet, win = map(_shown, money.meters)
    return RoundCheck(
        "Check that the balance falls by the bet and rises by the win",
        held,
        balance.regions + bet.regions + win.regions,
        before=(f"balance = {balance.code}", *[f"won = {win.code}"] * money.is_a_total),
        after=(
            f"paid = {money.paid(win.code, 'won')}",
            f"assert {balance.code} == balance - {bet.code} + paid",
        ),
    )


def _changes(meter: FoundMeter, held: str) -> RoundCheck:
    shown, pairs = _shown(meter), list(zip(meter.before, meter.after, strict=True))
    # One that has only fallen may be a balance, whose first win is yet to come.
    sign = ">" if all(before < after for before, after in pairs) else "!="
    return RoundCheck(
        f"Check that a round changes the {meter.name}",
        held,
        shown.regions,
        before=(f"old_{meter.name} = {shown.code}",),
        after=(f"assert {shown.code} {sign} old_{meter.name}",),
    )


def _same_as_replies(
    meters: Sequence[FoundMeter], fields: Sequence[_Reading], held: str
) -> Iterator[RoundCheck]:
    lines, shown = [], []
    for meter in (_shown(meter) for meter in meters if meter.changes):
        for field, scale in ((field, scale) for field in fields for scale in (1, 100)):
            if tuple(value * scale for value in meter.values) == field.values:
                lines.append(f"assert {meter.code}{' * 100' * (scale > 1)} == {field.code}")
                shown.append(meter)
                break
    if lines:
        names = " and ".join(meter.name for meter in shown)
        regions = tuple(region for meter in shown for region in meter.regions)
        summary = f"Check that the screen shows the {names} that the server sent"
        yield RoundCheck(summary, held, regions, after=tuple(lines))


def _all_of(checks: Sequence[RoundCheck]) -> RoundCheck:
    """One experiment, and one run of the mutants. If it is not kept, each is tried alone."""
    claims = "; ".join(check.summary.removeprefix("Check ") for check in checks)
    why = f"They check {claims}. {checks[0].why}"
    parts = {
        part: tuple(item for check in checks for item in getattr(check, part))
        for part in ("regions", "before", "during", "after", "win_phrases")
    }
    return RoundCheck(f"Add {len(checks)} checks to each round", why, **parts)


def _result_matches(
    plan: Plan, screens: Sequence[Sequence[Line]], wins: Sequence[_Reading], held: str
) -> Iterator[RoundCheck]:
    phrases = name_states(plan)[1].phrases
    said = [{phrase for phrase in phrases if find_phrase(phrase, lines)} for lines in screens]
    for win in wins:
        sides = [
            [s for s, value in zip(said, win.values, strict=True) if bool(value) == won]
            for won in (True, False)
        ]
        winning, losing = (set[str]().union(*side) for side in sides)
        if all(said) and not winning & losing and winning | losing == {*phrases}:
            yield RoundCheck(
                "Check that the game tells a win from a round with none",
                held,
                win.regions,
                after=(f'assert state == ("win" if {win.code} else "no_win")',),
                win_phrases=tuple(sorted(winning)),
            )
            return


def _pictures(
    rounds: Sequence[SeenRound], board: Edges, moves: bool, held: str
) -> Iterator[RoundCheck]:
    regions = (("BOARD", board),)
    least = min(pixels.difference(played.before, played.after, board) for played in rounds)
    empties = any(pixels.emptied(played.before, played.after, board) for played in rounds)
    kept = () if empties else ("assert not game.emptied(before, BOARD)",)
    changed = ("assert game.changed(before, BOARD)",) if least > 0.08 else ()
    # Since the look before, so that one look during the motion is enough on a slow machine.
    during = ("moving = game.wait_for_motion(BOARD, share=0.1, since=before)",) if moves else ()
    after = (*changed, *kept, *(["assert game.changed(moving, BOARD)"] if moves else []))
    summary = f"Check that the board {'moves, and ' * moves}ends on a new picture"
    if after:
        yield RoundCheck(summary, held, regions, (_LOOK,), during, after)


def _reply_fields(rounds: Sequence[SeenRound]) -> Iterator[_Reading]:
    """Numbers that the last reply from an address holds, at one place in it, in every round."""
    for address in dict.fromkeys(reply.address for reply in reversed(rounds[0].replies)):
        lasts = [[r.text for r in played.replies if r.address == address][-1:] for played in rounds]
        if all(lasts):
            numbers = [dict(_numbers(decode(text), "")) for (text,) in lasts]
            for path in (path for path in numbers[0] if all(path in each for each in numbers)):
                code = f"replies.last({json.dumps(address)}){path}"
                yield _Reading(path, code, tuple(each[path] for each in numbers))


def _numbers(body: object, path: str) -> Iterator[tuple[str, Decimal]]:
    if isinstance(body, Mapping):
        for key, value in body.items():
            yield from _numbers(value, f"{path}[{json.dumps(key)}]")
    elif isinstance(body, list) and len(body) <= 2:  # a Socket.IO event, and not a grid
        for index, value in enumerate(body):
            yield from _numbers(value, f"{path}[{index}]")
    elif isinstance(body, int | Decimal) and not isinstance(body, bool) and path:
        yield path, Decimal(body)
