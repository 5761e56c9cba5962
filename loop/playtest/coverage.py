"""What a playtest did not look at, so that a green run claims no more than it showed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from loop.kit import pixels
from loop.playtest.oracle import Oracle
from loop.playtest.values import VisitResult

_NAMED = 4


def not_covered(oracle: Oracle, shots: Sequence[VisitResult], by_model: bool) -> list[str]:
    visited = {shot.target.game.name for shot in shots}
    left_out = [game.name for game in oracle.library.games if game.name not in visited]
    where: defaultdict[str, list[str]] = defaultdict(list)
    for shot in shots:
        for gap in _gaps(shot, by_model):
            where[gap].append(str(shot.target))
    lines = [f"games that were not visited: {_some(left_out)}"] if left_out else []
    for gap, names in where.items():
        lines.append(f"{gap} [{'every visit' if len(names) == len(shots) > 1 else _some(names)}]")
    if alike := list(_alike(shots)):
        lines.append(
            f"modes that look the same, with no `expect` to tell them apart: {_some(alike)}"
        )
    if not by_model:
        lines.append(
            "the oracle's prose, and whether a picture is the right one (`playtest review`)"
        )
    rules = [shot.target.rules for shot in shots] or [oracle.library]
    devices = ", ".join(dict.fromkeys(each.device for each in rules))
    watched = min(each.watch for each in rules)
    unplayed = [str(shot.target) for shot in shots if not shot.target.rules.play]
    beyond = "play beyond the second after one tap: rules, scoring, sound and speed"
    if len(unplayed) < len(shots):
        lines += [f"{beyond} [{_some(unplayed)}]"] if unplayed else []
        beyond = "play that the promoted tests do not check"
    return [
        *lines,
        f"real Safari, a real GPU, and any screen but Chromium's emulation of {devices}",
        f"whatever appears after the first {watched:g} s, or on a later visit",
        beyond,
    ]


def _gaps(shot: VisitResult, by_model: bool) -> Iterator[str]:
    left_to_model = {each.label for each in shot.target.invariants if each.sees}
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    for check in shot.checks:
        if not check.covered and not (by_model and check.name in left_to_model):
            skipped[check.detail if check.ok else "the visit was cut short"].append(check.name)
    yield from (f"{', '.join(names)}: {why}" for why, names in skipped.items())
    yield from shot.gaps
    if shot.after and not shot.failures and _look_alike(shot.before, shot.after):
        yield "what the tap does: nothing on screen changed"


def _alike(shots: Sequence[VisitResult]) -> Iterator[str]:
    """A game that ignores its mode would pass in each."""
    games: defaultdict[str, list[VisitResult]] = defaultdict(list)
    for shot in shots:
        if shot.before and not shot.failures and shot.target.mode:
            games[shot.target.game.name].append(shot)
    for game, modes in games.items():
        for one, other in combinations(modes, 2):
            is_told = any(s.target.mode and s.target.mode.expect for s in (one, other))
            if not is_told and _look_alike(one.before, other.before):
                yield f"{game} ({one.target.mode_name}, {other.target.mode_name})"


def _look_alike(one: bytes, other: bytes) -> bool:
    return not pixels.differing(one, other).any()


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
