"""Finds a game's meters, and the arithmetic among them that held in every healthy round."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import permutations, product

from loop.kit.numbers import BlankMeter
from loop.kit.regions import Edges
from loop.kit.vision.ocr import Line
from loop.records import SeenRound
from loop.tasks.browser.survey import Read, overlap, places, rounded

ReadNumber = Callable[[bytes, Edges], Decimal]  # raises ValueError
_MOST_PLACES = 16
_UNLABELLED = "number"
_LABEL = re.compile(r"[^\W\d]{2}")


@dataclass(frozen=True)
class FoundMeter:
    name: str
    region: Edges
    before: tuple[Decimal, ...]  # each round
    after: tuple[Decimal, ...]
    goes_blank: bool = False  # which was read as 0

    @property
    def changes(self) -> bool:
        return len({*self.before, *self.after}) > 1

    @property
    def always_changes(self) -> bool:
        return all(before != after for before, after in zip(self.before, self.after, strict=True))

    @property
    def follows_rounds(self) -> bool:
        """Digits with no label that differ only now and then may be artwork that is misread."""
        return self.always_changes or (self.changes and not self.name.startswith(_UNLABELLED))


def find_meters(
    rounds: Sequence[SeenRound],
    read: Read,
    read_number: ReadNumber,
    board: Edges | None,
    named: Mapping[str, Edges],
) -> list[FoundMeter]:
    """The `named` ones, and each other place that holds a number before and after every round."""
    meters: list[FoundMeter] = []
    for index, (name, region) in enumerate((*named.items(), *_likely_places(rounds, read, board))):
        # The boxes of lines that stand close together overlap a little.
        taken = (overlap(region, m.region) > (0.3 if m.name in named else 0.5) for m in meters)
        if index >= len(named) and any(taken):
            continue
        name = name if all(m.name != name for m in meters) else f"{name}_{len(meters)}"
        with suppress(ValueError):
            meters.append(_read_meter(name, region, rounds, read_number))
    return meters


def _read_meter(
    name: str, region: Edges, rounds: Sequence[SeenRound], read_number: ReadNumber
) -> FoundMeter:
    read: list[Decimal | None] = []
    for frame in (frame for played in rounds for frame in (played.before, played.after)):
        try:
            read.append(read_number(frame, region))
        except BlankMeter:
            read.append(None)
    # Only a meter that is blank from the start can be one that waits for a win.
    if None in read and (read[0] is not None or not any(read)):
        raise BlankMeter
    values = [value or Decimal(0) for value in read]
    return FoundMeter(name, region, tuple(values[::2]), tuple(values[1::2]), None in read)


def _likely_places(
    rounds: Sequence[SeenRound], read: Read, board: Edges | None
) -> Iterator[tuple[str, Edges]]:
    """Around numbers, and then under and beside labels, since OCR overlooks a lone digit."""
    frames = [played.after for played in rounds]
    found = sorted(places(frames, read, board, re.compile(r"\w")), key=lambda p: -len(p[1]))
    steady = [place for place in found if len(place[1]) > len(frames) / 2][:_MOST_PLACES]
    labels = [(box, lines[0]) for box, lines in steady if len({_name(line) for line in lines}) == 1]
    labels = [(box, line) for box, line in labels if _LABEL.search(line.text)]
    for box, lines in found[:_MOST_PLACES]:
        if all(re.search(r"\d", line.text) for line in lines):
            own = [(box, lines[0])] if _LABEL.search(lines[0].text) else labels
            near = min(own, key=lambda label: _distance(label[0], box), default=None)
            is_near = near is not None and _distance(near[0], box) < 0.1
            yield (_name(near[1]) if near and is_near else _UNLABELLED), _widened(box)
    for (left, top, right, bottom), line in labels:
        height = bottom - top
        yield _name(line), _widened((left, top, right, bottom + 1.2 * height))
        yield _name(line), rounded((left, top, right + 2 * height, bottom))


def _widened(box: Edges) -> Edges:
    """A meter must have room for a number that has grown."""
    spare = max(0, 0.11 - (box[2] - box[0])) / 2
    return rounded((box[0] - spare, box[1], box[2] + spare, box[3]))


def _distance(a: Edges, b: Edges) -> float:
    return (abs(a[0] + a[2] - b[0] - b[2]) + abs(a[1] + a[3] - b[1] - b[3])) / 2


def _name(line: Line) -> str:
    return "_".join(re.findall(r"[a-z]+", line.text.lower())[:2]) or _UNLABELLED


@dataclass(frozen=True)
class Money:
    """A balance, with the stake and the win that explain it."""

    balance: FoundMeter
    bet: FoundMeter
    win: FoundMeter
    is_a_total: bool  # the win meter adds up all the wins
    times: int  # that a win is paid. A meter may leave out the stake that comes back with it

    @property
    def meters(self) -> tuple[FoundMeter, ...]:
        return self.balance, self.bet, self.win

    @property
    def invariant(self) -> str:
        return f"balance == before.balance - bet + {self.paid('win', 'before.win')}"

    def paid(self, win: str, earlier_win: str) -> str:
        won = f"({win} - {earlier_win})" if self.is_a_total else win
        return f"{self.times} * {won}" if self.times > 1 else won

    @property
    def wins(self) -> list[Decimal]:
        pairs = zip(self.win.before, self.win.after, strict=True)
        return [self.times * (after - before * self.is_a_total) for before, after in pairs]

    @property
    def held(self) -> list[bool]:
        """In each round."""
        amounts = zip(
            self.balance.before, self.balance.after, self.bet.after, self.wins, strict=True
        )
        return [after == before - stake + won for before, after, stake, won in amounts]


def find_money(meters: Sequence[FoundMeter], share: float = 1) -> Money | None:
    """The rule that held most often: in that `share` of the rounds, with a win and a loss."""
    rules = []
    for (balance, bet, win), times, is_a_total in product(
        permutations(meters, 3), (1, 2), (False, True)
    ):
        named = replace(balance, name="balance"), replace(bet, name="bet"), replace(win, name="win")
        money = Money(*named, is_a_total, times)
        shown = [bool(won) for won, held in zip(money.wins, money.held, strict=True) if held]
        if all(bet.after) and {*shown} == {True, False} and len(shown) >= share * len(bet.after):
            rules.append(money)
    return max(rules, key=lambda rule: sum(rule.held), default=None)
