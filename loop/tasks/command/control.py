"""A command study's control: breaking the editable files must change the result."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from loop.records import Files, Outcome, Request
from loop.study.program import Study
from loop.system.text import listed, one_line

_NONSENSE = b") Nightloop broke this file on purpose, to see whether it is measured (\n"
_ROUNDS = 3  # when no read was seen, so that noise cannot pass for an effect
_APART = 3  # times the spread of the values
_INCIDENTAL = re.compile(r"\S*/\S*|\d+")  # in an error: scratch folders, times and ports


@dataclass(frozen=True)
class Sensitivity:
    # "ignored" files were read to no effect, and "unread" ones were not even opened.
    kind: Literal["measured", "ignored", "unread"]
    words: str


class BrokenFilesControl:
    def __init__(
        self, attempt: Callable[[Request], Outcome], opened: Callable[[Files], Collection[str]]
    ) -> None:
        """`opened` gives the edited files that any attempt of a version has read."""
        self._attempt, self._opened = attempt, opened

    def run(self, files: Files, intact: Outcome, paths: Collection[str]) -> Sensitivity:
        """`intact` is an attempt of `files`. Coming first, it fills any cache that hides edits."""
        names = one_line(listed(sorted(paths)), 120)
        filled = {**files, **dict.fromkeys(paths, _NONSENSE)}
        deleted = {path: data for path, data in files.items() if path not in paths}
        for how, broken in (("broken", filled), ("deleted", deleted)):
            if broken != files and (outcome := self._change(files, intact, broken, paths)):
                return Sensitivity("measured", f"with {names} {how}, {_told(outcome)}")
        words = f"breaking or deleting {names} makes no difference: either way {_told(intact)}"
        return Sensitivity("ignored" if self._was_read(filled, paths) else "unread", words)

    def _change(
        self, files: Files, intact: Outcome, broken: Files, paths: Collection[str]
    ) -> Outcome | None:
        """An attempt of the broken version, if that ends otherwise than the intact one."""
        before, after = [intact], list[Outcome]()
        for turn in range(_ROUNDS):
            if turn:
                before.append(self._attempt(Request(files, intact.seed)))
            after.append(self._attempt(Request(broken, intact.seed)))
            if not _differ(before, after):
                return None
            if self._was_read(broken, paths):
                break
        return after[0]

    def _was_read(self, files: Files, paths: Collection[str]) -> bool:
        return not {*paths}.isdisjoint(self._opened(files))


def awaits_a_file(study: Study, files: Files, error: str) -> bool:
    """Whether the command may be failing for want of a file that the coder is to write."""
    named = {glob for glob in study.settings.edit if not re.search(r"[*?\[!]|/$", glob)}
    for word in re.findall(r"[\w./-]+", error):
        parts = word.strip(".").split("/")
        named |= {end for start in range(len(parts)) if "." in (end := "/".join(parts[start:]))}
    for module in re.findall(r"No module named '?([\w.]+)", error):
        named.add(f"{module.replace('.', '/')}.py")
    return any(
        study.may_edit(path) and not any(f"{p}/".startswith(f"{path}/") for p in files)
        for path in named
    )


def _told(outcome: Outcome) -> str:
    if outcome.status != "pass":
        return f"it fails ({one_line(outcome.error, 200)})"
    return "it passes" if outcome.value is None else f"it gives {outcome.value:g}"


def _differ(before: Sequence[Outcome], after: Sequence[Outcome]) -> bool:
    endings = [{(o.status, _INCIDENTAL.sub("", o.error)) for o in side} for side in (before, after)]
    if endings[0].isdisjoint(endings[1]):
        return True
    old, new = ([o.value for o in side if o.value is not None] for side in (before, after))
    if not (old and new):
        return False
    gap = max(min(old) - max(new), min(new) - max(old))
    return gap > _APART * max(max(old) - min(old), max(new) - min(new))
