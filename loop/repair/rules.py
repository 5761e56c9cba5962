"""What a repair may change: how the test gets about, and only where the game has visibly changed.

Whoever wrote the edit, it is compared with the certified files. All else must be as it was there.
"""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import product, zip_longest

from loop.kit.regions import WHOLE
from loop.kit.vision.ocr import Line, find_phrase
from loop.kit.vision.prompt import HEADING, State
from loop.records import Files, Outcome
from loop.repair.bugs import tells_of_trouble
from loop.repair.certified import Certified, frames_pressed_at
from loop.repair.pictures import Point, has_appeared_at, has_changed_at
from loop.repair.script import PageStep, ParsedScript
from loop.study.program import PROMPT
from loop.system.files import changes_between
from loop.tasks.browser.version import read_prompt, test_functions

_LOSING = re.compile(r"\b(no|not|los[est]+|sorry|over)\b", re.IGNORECASE)
_WINNING = re.compile(r"\b(win|won|congrat|collect|paid|prize)", re.IGNORECASE)
_NO_FILM = "There is no picture of the healthy game to show that it has changed."


def objection_to_edit(certified: Certified, files: Files, missing: Collection[str]) -> str | None:
    """`missing` are the HTML controls that an attempt has looked for in vain."""
    return next(_objections(certified, files, missing), None)


def objection_from_frames(
    certified: Certified, files: Files, attempts: Sequence[Outcome]
) -> str | None:
    """The frames of the edit's attempts must bear out what it changed."""
    seen = {state for outcome in attempts for state in outcome.states}
    if unseen := sorted(_new_states(certified, files) - seen):
        return f"No attempt met the new state `{unseen[0]}`, so nothing calls for it."
    for old, new in _moves(certified, files):
        now = [frame for outcome in attempts for frame in frames_pressed_at(outcome, new)]
        if not (pairs := list(product(certified.frames_pressed_at(old), now))):
            return f"It moves the press at {old}, and no pictures of that press can be compared."
        if not all(has_changed_at(old, *pair) for pair in pairs):
            return f"It moves the press at {old}, but the control is still there. It must work."
        if not any(has_appeared_at(new, *pair) for pair in pairs):
            return f"It moves a press to {new}, but no control has moved there."
    return None


def _objections(certified: Certified, files: Files, missing: Collection[str]) -> Iterator[str]:
    old = certified.files
    for path in changes_between(old, files):
        if path == PROMPT:
            yield from _about_the_prompt(certified, files)
        elif path.endswith(".py") and path in old and path in files:
            yield from _about_code(*_scripts(certified, files, path), missing)
        else:
            yield f"It changes {path}. A repair changes only the test and the prompt's phrases."


def _about_code(old: ParsedScript, new: ParsedScript, missing: Collection[str]) -> Iterator[str]:
    was, now = (Counter(step.control for step in script.page_steps) for script in (old, new))
    for control in was - now:
        if control not in missing:
            yield f"It no longer uses {control}, and no attempt has found that control missing."
    had, has = (Counter(map(_name_of, script.page_steps)) for script in (old, new))
    yield from (f"It uses `{name}` once more." for name in has - had if name in had)
    uses = {ast.unparse(step.call) for step in old.page_steps}
    altered = [step.control for step in new.page_steps if ast.unparse(step.call) not in uses]
    for before, after in zip_longest(_skeleton(old), _skeleton(new), fillvalue="(the end)"):
        if before != after:
            yield (
                f"Where the certified test has `{before.strip()}`, it has `{after.strip()}`. "
                "A repair may only move a press, rename a control or dismiss a new notice."
            )
    yield from (f"It changes what is done with {control}." for control in altered if control in was)


def _name_of(step: PageStep) -> str:
    """The same by whichever kind of locator its words are looked for."""
    return step.label.removeprefix("text=").lower() or step.control


def _skeleton(script: ParsedScript) -> list[str]:
    """The code without what a repair is free to change. It takes that out of the script."""
    for aim in script.aims:
        aim.x.value = aim.y.value = ...
    opening = script.opening
    for step in script.page_steps:
        is_plain = getattr(step.call.func, "attr", "") != "press" and not step.call.keywords
        if step.statement in opening and is_plain:
            script.remove([step.statement])
        elif step.locator in step.call.args:
            step.call.args[0] = ast.Constant(...)
        elif isinstance(step.call.func, ast.Attribute):
            step.call.func.value = ast.Name("control")
    for function in test_functions(script.module):
        function.args.args = []  # its fixtures
    return ast.unparse(script.module).splitlines()


def _about_the_prompt(certified: Certified, files: Files) -> Iterator[str]:
    old, new = read_prompt(certified.files), read_prompt(files)
    if not certified.films:
        yield _NO_FILM
    if HEADING.split(old.text)[0].split() != HEADING.split(new.text)[0].split():
        yield f"It changes the words at the top of {PROMPT}."
    states = {state.name: state for state in new.states}
    reworded: set[tuple[str, str]] = set()
    for was in old.states:
        now = states.pop(was.name, None)
        if now is None or _without_phrases(was) != _without_phrases(now):
            yield f"It changes the state `{was.name}`. Only its phrases may change, one for one."
        else:
            reworded |= {p for p in zip(_phrases(was), _phrases(now), strict=True) if p[0] != p[1]}
    yield from (f"The state `{s.name}` quotes no words." for s in states.values() if not s.phrases)
    added = {("", phrase) for state in states.values() for phrase in state.phrases}
    quoted = {(phrase, phrase) for state in old.states for phrase in _phrases(state)}
    for before, after in sorted(reworded | added):
        others = (b for a, b in quoted | reworded | added if a != before)
        expected = {frame for frame, _ in certified.showing(before)}
        if tells_of_trouble(after):
            yield f'"{after}" reads as an error, which the test must fail on.'
        if _tone(before) * _tone(after) < 0:
            yield f'"{after}" says the opposite of "{before}".'
        if any(find_phrase(after, [Line(other, WHOLE)]) for other in others):
            yield f'"{after}" is already the mark of another screen.'
        if any(frame not in expected for frame, _ in certified.showing(after)):
            yield f'"{after}" is not new: the healthy game showed it on another screen.'


def _phrases(state: State) -> tuple[str, ...]:
    return (*state.phrases, *state.absent)


def _without_phrases(state: State) -> tuple[str, int, int]:
    text = " ".join(state.text.split())
    for phrase in sorted(_phrases(state), key=len, reverse=True):
        text = re.sub(rf"(?<=[^\w\s]){re.escape(phrase)}(?=[^\w\s])", "", text)
    return text, len(state.phrases), len(state.absent)


def _tone(words: str) -> int:
    return -1 if _LOSING.search(words) else 1 if _WINNING.search(words) else 0


def _new_states(certified: Certified, files: Files) -> set[str]:
    return set(filter(certified.is_a_new_state, read_prompt(files).names))


def _scripts(certified: Certified, files: Files, path: str) -> tuple[ParsedScript, ParsedScript]:
    """The certified one, and the edit's without its dismissals of new notices."""
    new = ParsedScript(files[path])
    new.remove(new.dismissals(_new_states(certified, files)))
    return ParsedScript(certified.files[path]), new


def _moves(certified: Certified, files: Files) -> Iterator[tuple[Point, Point]]:
    for path in changes_between(certified.files, files):
        if path.endswith(".py"):
            old, new = _scripts(certified, files, path)
            pairs = zip(old.aims, new.aims, strict=True)
            yield from ((a.point, b.point) for a, b in pairs if a.point != b.point)
