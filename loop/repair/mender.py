"""Edits that need no model, read off the place where a failure parts from the healthy game.

The words below only choose what is tried. rules.py and the attempts decide what is kept.
"""

import ast
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from loop.kit import pixels
from loop.kit.vision.ocr import Line, find_phrase
from loop.kit.vision.prompt import UNKNOWN
from loop.records import Files, Outcome, Still
from loop.repair import pictures
from loop.repair.certified import Certified, notes_of, stills_of
from loop.repair.script import PageStep, ParsedScript, stopped_at
from loop.study.program import PROMPT
from loop.system.files import as_bytes, as_text
from loop.tasks.browser.version import read_prompt, test_functions, test_paths

_CLOSES = re.compile(
    r"(ok|okay|x|got ?it|close|dismiss|skip|later|not ?now|no ?thanks|continue|(i ?)?understand"
    r"|(i ?)?agree|accept|decline|reject)\b.{0,12}|(tap|click|press).*(continue|close)\W*",
    re.IGNORECASE,
)
_COSTLY = re.compile(r"buy|pay|deposit|bet|delete|remove|(log|sign) ?(out|off|up)", re.IGNORECASE)
_CONTROL = re.compile(r'^ *- \'?(\w+) "([^"\\]+)"', re.MULTILINE)  # in an accessibility snapshot
_MOST_GUESSES = 2
_SWAY = 0.02  # of the canvas: a control that moves less is only animated


@dataclass(frozen=True)
class Mend:
    change: str  # of the game, in words
    files: Files


class Mender:
    """For one failure of one version."""

    def __init__(self, certified: Certified, files: Files, failure: Outcome, guess: bool) -> None:
        """Without `guess`, it presses nothing whose words leave a doubt of what it does."""
        self._certified, self._files, self._failure = certified, files, failure
        self._most_guesses = _MOST_GUESSES * guess
        self._path, self._line = stopped_at(files, failure) or (test_paths(files)[0], 0)
        self._script, self._prompt = ParsedScript(files[self._path]), read_prompt(files)
        self._stills = stills_of(failure) if certified.films else ()

    def mends(self) -> Iterator[Mend]:
        """The likeliest first."""
        yield from self._renamed_control()
        yield from self._moved_control()
        yield from self._notice_on_the_page()
        yield from self._notice_on_the_canvas(by_guess=False)
        yield from self._reworded_phrase()
        yield from self._notice_on_the_canvas(by_guess=True)

    @property
    def missing_control(self) -> str | None:
        """The HTML control that the test looked for in vain. One that is covered or disabled is
        not missing."""
        failure, page = self._failure, notes_of(self._failure, "Accessibility")
        if "Timeout" in failure.error:
            is_missing = "resolved to" not in notes_of(failure, "Error in full")
        else:  # of `game.click`
            is_missing = (
                "no control that" in failure.error and bool(page) and "[disabled]" not in page
            )
        return self._step.control if self._step and is_missing else None

    def _moved_control(self) -> Iterator[Mend]:
        read = self._certified.read
        pressed: dict[pictures.Point, bytes] = {}  # since the game last went on to another state
        state = ""
        for still in self._stills:
            if still.answer not in ("", UNKNOWN, state):
                pressed, state = {}, still.answer
            pressed |= {p: still.frame for m in still.marks for p in m.points if p not in pressed}
        for old, now in reversed(pressed.items()):
            healthy = self._certified.frames_pressed_at(old)
            if not (healthy and all(pictures.has_changed_at(old, h, now) for h in healthy)):
                continue
            new = pictures.moved_by_look(old, healthy[0], now)
            new = new or pictures.moved_by_label(old, read(healthy[0]), read(now))
            if (
                new
                and math.dist(old, new) > _SWAY
                and pictures.has_appeared_at(new, healthy[0], now)
            ):
                code = {p: _aimed(d, old, new) for p, d in self._files.items() if p.endswith(".py")}
                yield Mend(f"the control at {old} has moved to {new}", {**self._files, **code})

    def _reworded_phrase(self) -> Iterator[Mend]:
        wait = re.search(r"waited .* ms for (.*); the screen was", self._failure.error)
        if not (wait and self._stills):
            return
        now, found = self._stills[-1].frame, []
        for state in (s for s in self._prompt.states if s.name in wait[1].lower().split(" or ")):
            places = [place for p in state.phrases for place in self._certified.showing(p)]
            for old in (phrase for phrase in state.phrases if not self._still_shows(phrase)):
                own = list(self._certified.showing(old))
                # A win and a loss share a place, and the colours around the words tell them apart.
                unlike = min(
                    (pixels.difference(frame, now, box) for frame, box in own), default=0.6
                )
                for line in self._new_lines(now):
                    if any(pictures.overlap(line.box, box) for _, box in own or places):
                        found.append((unlike, old, line.text))
        for _, old, new in sorted(found):
            parts = re.split(rf"(?<=[^\w\s]){re.escape(old)}(?=[^\w\s])", self._prompt_text)
            yield Mend(f'"{old}" now reads "{new}"', self._with(prompt=new.join(parts)))

    def _notice_on_the_canvas(self, by_guess: bool) -> Iterator[Mend]:
        for still in (s for s in self._stills if s.marks or s is self._stills[-1]):
            lines = self._new_lines(still.frame, shortest=1)
            closers = [line for line in lines if _CLOSES.fullmatch(line.text)]
            rest = [line for line in lines if line not in closers and len(line.text) > 3]
            if not rest or (by_guess and (closers or len(rest) < 2)):
                continue
            title = max(rest, key=lambda line: line.box[3] - line.box[1])
            harmless = [line for line in reversed(rest) if not _COSTLY.search(line.text)]
            for button in harmless[: self._most_guesses] if by_guess else closers:
                yield self._dismissing(title, button)

    def _dismissing(self, title: Line, button: Line) -> Mend:
        name = "notice_" + "_".join(re.findall(r"\w+", title.text.lower())[:3])
        shown = (s for s in self._stills if find_phrase(title.text, self._certified.read(s.frame)))
        place, wait = self._place_of(next(shown, self._stills[-1]))
        press = "    game.press({:g}, {:g})".format(*pictures.centre(button.box))
        if wait:
            rest = ", ".join(ast.unparse(part) for part in (*wait.args, *wait.keywords))
            code = [f'if vision.wait_for("{name}", {rest}) == "{name}":'.replace("'", '"'), press]
        else:
            code = [f'if vision.state() == "{name}":', press, "    game.wait(500)"]
        test = _with_fixture("vision", self._script.inserting(code, place))
        # Two phrases outweigh the one of the screen that can still be read behind it.
        others = (line.text for line in self._new_lines(self._stills[-1].frame) if line != title)
        second = button.text if button != title and len(button.text) > 4 else next(others, "")
        words = " and ".join(f'"{phrase}"' for phrase in (title.text, second) if phrase)
        prompt = f"{self._prompt_text.rstrip()}\n\n## {name}\nA notice says {words}.\n"
        change = f'a new notice, "{title.text}", is dismissed with "{button.text}"'
        return Mend(change, self._with(test, prompt))

    def _place_of(self, still: Still) -> tuple[ast.stmt, ast.Call | None]:
        """The statement that was under way at this frame, and its wait for a state."""
        script, waits = self._script, self._script.calls("vision", ["wait_for"])
        points = {point for mark in still.marks[:1] for point in mark.points}
        named = [w for w in waits if any(getattr(a, "value", 0) == still.answer for a in w.args)]
        presses = [aim.call for aim in script.aims if aim.point in points]
        # The latest that came before the failure or, in a loop, the first.
        calls = [call for call in named or presses if call.lineno <= self._line][-1:]
        line = next((call.lineno for call in (*calls, *named, *presses)), self._line)
        place = script.statement_at(line) or self._first_use_of_the_game
        return place, next((wait for wait in waits if wait.lineno == line), None)

    def _renamed_control(self) -> Iterator[Mend]:
        if not (self._step and (control := self.missing_control)):
            return
        if not (old := self._step.label):
            return
        is_a_field = "get_by_label" in control or "'textbox'" in control
        label = old.removeprefix("text=")
        if is_a_field:  # in the form's order, since that is how it is filled in
            found = self._unused_controls("textbox")[:1]
        elif "get_by_" in control or old.startswith("text="):
            likeness = {n: _likeness(label, n) for n in self._unused_controls("button", "link")}
            found = sorted(likeness, key=lambda name: -likeness[name])
            found = [n for n in found if likeness[n] > 0.5] or found[: self._most_guesses]
        else:
            return
        steps = (step for step in self._script.page_steps if step.control == control)
        nodes = [n for s in steps for n in ast.walk(s.locator) if getattr(n, "value", 0) == old]
        for new in found[:_MOST_GUESSES]:
            changes = [
                (node, _quoted(old.removesuffix(label) + new))
                for node in nodes
                if isinstance(node, ast.Constant)
            ]
            yield Mend(f'"{label}" is now "{new}"', self._with(self._script.replacing(changes)))

    def _notice_on_the_page(self) -> Iterator[Mend]:
        opening = self._step and self._step.statement in self._script.opening
        place = self._step.statement if self._step and opening else self._first_use_of_the_game
        for role in ("button", "link"):
            for name in [*filter(_CLOSES.fullmatch, self._unused_controls(role))][:_MOST_GUESSES]:
                click = f'page.get_by_role("{role}", name={_quoted(name)}, exact=True).click()'
                test = _with_fixture("page", self._script.inserting([click], place))
                yield Mend(f'a new notice is dismissed with "{name}"', self._with(test))

    @cached_property
    def _step(self) -> PageStep | None:
        """The one that failed, if any did."""
        failed = self._script.statement_at(self._line)
        return next((step for step in self._script.page_steps if step.statement is failed), None)

    @property
    def _first_use_of_the_game(self) -> ast.stmt:
        tests = test_functions(self._script.module)
        body = tests[0].body if tests else self._script.statements
        return body[min(len(self._script.opening), len(body) - 1)]

    def _unused_controls(self, *roles: str) -> list[str]:
        found = _CONTROL.findall(notes_of(self._failure, "Accessibility"))
        used = " ".join(step.control for step in self._script.page_steps)
        names = dict.fromkeys(name for role, name in found if role in roles)
        return [name for name in names if repr(name)[1:] not in used and not _COSTLY.search(name)]

    def _new_lines(self, frame: bytes, shortest: int = 3) -> list[Line]:
        known = [phrase for state in self._prompt.states for phrase in state.phrases]
        lines = (line for line in self._certified.new_lines(frame) if len(line.text) >= shortest)
        return [line for line in lines if not any(find_phrase(p, [line]) for p in known)]

    def _still_shows(self, phrase: str) -> bool:
        return any(find_phrase(phrase, self._certified.read(s.frame)) for s in self._stills)

    @property
    def _prompt_text(self) -> str:
        return as_text(self._files.get(PROMPT, b"")) or ""

    def _with(self, code: bytes | None = None, prompt: str | None = None) -> Files:
        files = {**self._files, self._path: code or self._script.source}
        return {**files, PROMPT: as_bytes(prompt, files.get(PROMPT, b""))} if prompt else files


def _aimed(source: bytes, old: pictures.Point, new: pictures.Point) -> bytes:
    script = ParsedScript(source)
    numbers: Sequence[tuple[ast.expr, str]] = [
        (node, f"{value:g}")
        for aim in script.aims
        if aim.point == old
        for node, value in zip((aim.x, aim.y), new, strict=True)
    ]
    return script.replacing(numbers)


def _with_fixture(name: str, source: bytes) -> bytes:
    lacking = rf"(def test\w*\()(?![^)]*\b{name}\b)"
    return re.sub(lacking.encode(), rf"\1{name}, ".encode(), source, count=1)


def _likeness(old: str, new: str) -> float:
    both_close = bool(_CLOSES.fullmatch(old) and _CLOSES.fullmatch(new))
    return SequenceMatcher(None, old.lower(), new.lower()).ratio() + both_close / 2


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
