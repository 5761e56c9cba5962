"""Judges a player by what it does when hidden things move.

Screenshots are slow, so none is taken until something changes. Then the moves are cut down to a
few ticks that still change it, and those are photographed with and without their move.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from loop.players.audit.checks import AuditCheck
from loop.players.audit.variations import (
    PRESENT,
    Change,
    ChangePictures,
    HiddenThings,
    Variation,
    VariationRunner,
)
from loop.system.files import write_whole
from loop.system.text import counted, one_line

_PATIENCE = 200  # ticks for one move to do alone what all did together
_GROWTH = 4  # of a window, from one try to the next


class BehaviourAudit:
    """`examine` each seed, then ask for the `checks`."""

    def __init__(self, hiding: HiddenThings, is_frames: bool, folder: Path) -> None:
        self._hiding, self._is_frames, self._folder = hiding, is_frames, folder
        self._hidden = tuple(dict.fromkeys([*hiding.places, *hiding.own]))
        self._names = self._hidden + (PRESENT,) * (is_frames and bool(hiding.control))
        self._found: dict[str, AuditCheck] = {}
        self._moved: Counter[str] = Counter()
        self._obstacle = self._unready()  # why nothing can be concluded

    def examine(self, runner: VariationRunner) -> None:
        self._moved.update(self._try(runner, Variation(self._names)))
        self._try(runner, Variation(self._hiding.places, empties=True))

    def checks(self) -> list[AuditCheck]:
        if self._obstacle:
            return [*dict.fromkeys(self._found.values()), self._obstacle]
        each = (self._found.get(name) or self._unmoved_by(name) for name in self._names)
        checks = list(dict.fromkeys(each))
        if not self._hidden:
            checks.append(
                AuditCheck("moves", "pass", "the adapter declares that nothing is hidden")
            )
        elif not self._found and not any(self._moved[name] for name in self._hidden):
            checks.append(AuditCheck("moves", "unknown", "nothing hidden was ever there to move"))
        return checks

    def _try(self, runner: VariationRunner, variation: Variation) -> dict[str, int]:
        """All at once, which is all that a fair player needs. What is caught is then left out."""
        while not self._obstacle and (
            names := [n for n in variation.names if n not in self._found]
        ):
            variation = replace(variation, names=tuple(names))
            together = runner.run(variation)
            if not (change := together.change):
                return together.moved
            if unprovoked := runner.run(Variation(until=change.tick)).change:
                self._obstacle = _unrepeated(runner.seed, unprovoked)
                break
            for name in names:
                alone = replace(variation, names=(name,), until=change.tick + _PATIENCE)
                if its_own := runner.run(alone).change:
                    self._found[name] = self._prove(runner, alone, its_own)
            if self._found.keys().isdisjoint(names):
                self._found |= dict.fromkeys(names, self._prove(runner, variation, change))
        return {}

    def _unready(self) -> AuditCheck | None:
        control = self._hiding.control
        if not self._hiding.is_declared:
            why = "the adapter has nothing to move. Add world() or unseen; if nothing is hidden, "
            return AuditCheck("moves", "unknown", f"{why}add `unseen: {{}}`")
        if self._hidden and not (control and control.differ):
            why = (
                "seen() did not change the picture, so no picture can be trusted. Add draw(), or "
                "mend it"
                if control
                else "the adapter needs a seen() that moves something visible and returns its undo"
            )
            return AuditCheck("moves", "unknown", why)
        return None

    def _unmoved_by(self, name: str) -> AuditCheck:
        if moved := self._moved[name]:
            return AuditCheck(
                name, "pass", f"moved on {counted(moved, 'tick')}, and nothing changed"
            )
        if name in self._hiding.own:
            return AuditCheck(name, "unknown", "it never had anything to move. Play more --games")
        return AuditCheck(name, "pass", "nothing was ever there")

    def _prove(self, runner: VariationRunner, variation: Variation, change: Change) -> AuditCheck:
        label = " + ".join(variation.names)
        found = AuditCheck(label, "fail", "", runner.seed, change.tick)
        if change.kind == "game":
            why = "the game went another way, so the adapter does not undo this move. Mend it"
            return replace(found, verdict="unknown", detail=why)
        if PRESENT in variation.names and change.kind == "action":
            return replace(found, detail=f"{_describe(change)}, though its view was the same")
        variation = replace(
            variation, window=range(change.tick, change.tick + 1), until=change.tick
        )
        if change.kind == "action":
            variation = _narrowed(variation, lambda shorter: bool(runner.run(shorter).change))
        run = runner.run(replace(variation, is_photographed=True))
        if not run.change or run.change.kind != change.kind or not run.pictures:
            why = "something changed once, and not when it was tried again"
            return replace(found, verdict="unknown", detail=why)
        found = replace(found, pictures=self._keep(label, run.pictures))
        if run.pictures.differ:
            why = "the move shows in the picture, so it is not hidden. Mend the adapter"
            return replace(found, verdict="unknown", detail=why, tick=run.pictures.tick)
        told = "eyes() returns" if self._is_frames else "the player is told"
        what = _describe(run.change) if change.kind == "action" else f"what {told} changed"
        return replace(found, detail=f"{what}, though the picture did not", tick=run.change.tick)

    def _keep(self, label: str, pictures: ChangePictures) -> tuple[Path, ...]:
        stem = f"{len(self._found) + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', label)[:40]}"
        files = {
            self._folder / f"{stem}-before.png": pictures.before,
            self._folder / f"{stem}-after.png": pictures.after,
        }
        for path, data in files.items():
            write_whole(path, data)
        return tuple(files)


def _narrowed(variation: Variation, changes: Callable[[Variation], bool]) -> Variation:
    """A late start, then an early end: a player may act long after it has looked."""
    stop = variation.until + 1
    late = (replace(variation, window=range(stop - size, stop)) for size in _sizes(stop))
    variation = next(filter(changes, late), replace(variation, window=range(stop)))
    start = variation.window.start
    early = (replace(variation, window=range(start, start + size)) for size in _sizes(stop - start))
    return next(filter(changes, early), variation)


def _sizes(below: int) -> Iterator[int]:
    size = _GROWTH
    while size < below:
        yield size
        size *= _GROWTH


def _describe(change: Change) -> str:
    plain, moved = (one_line(choice or "nothing", 40) for choice in change.choices)
    return f"the action changed from {plain} to {moved}"


def _unrepeated(seed: int, change: Change) -> AuditCheck:
    who = "player" if change.kind == "action" else "game"
    why = f"the {who} does not repeat itself on one seed, so a change would prove nothing"
    return AuditCheck("moves", "unknown", why, seed, change.tick)
