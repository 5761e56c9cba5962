"""A bug report that a developer of the game can act on: Markdown, and its pictures."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from loop.kit import pixels
from loop.kit.game import Input
from loop.kit.vision.prompt import UNKNOWN
from loop.records import Evidence, Outcome, Still
from loop.repair.certified import Certified, notes_of, stills_of
from loop.repair.script import ParsedScript, stopped_at
from loop.repair.search import Failure
from loop.study.program import Study
from loop.system.files import write_whole
from loop.system.templates import FILES, templates
from loop.system.text import one_line
from loop.tasks.browser.evidence import shots_of
from loop.tasks.browser.version import read_prompt, test_paths
from loop.tasks.browser.visit import SeenFrame

_PORT = "8000"  # for whoever follows the steps by hand
_PICTURES = "before.jpg", "after.jpg", "healthy.jpg", "page.jpg"


def _code(text: str) -> str:
    """Words of the game, the page or a coder stay words, whatever Markdown they hold."""
    text = one_line(text, 600)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


_templates = templates("loop.repair", FILES | {"lstrip_blocks": True}, code=_code)


def expected_and_got(failure: Failure) -> tuple[str, str]:
    outcome, prompt = failure.outcome, read_prompt(failure.files)
    error = outcome.error.removeprefix("AssertionError: ")
    if breach := next(iter(outcome.breaches), None):
        rule = re.match(r"(after round \d+), `(.*)` does not hold: (.*)", breach)
        return (
            (f"{rule[1]}, {rule[2]}", rule[3]) if rule else ("every meter shows a number", breach)
        )

    def screen(name: str) -> str:
        phrases = [p for state in prompt.states if state.name == name for p in state.phrases]
        said = " or ".join(f'"{phrase}"' for phrase in phrases)
        return f"the screen {name}{said and f' ({said})'}"

    if wait := re.match(r"waited (\S+ ms) for (.*); the screen was (.*)", error):
        wanted = " or ".join(map(screen, wait[2].split(" or ")))
        got = "a screen that is none of these" if wait[3] == UNKNOWN else screen(wait[3])
        return f"within {wait[1]}, {wanted}", got
    if outcome.line:
        return f"this line of the test passes: {outcome.line.split(': ', 1)[-1]}", error
    return "the rounds are played to their end, with no error", failure.proof or error


def write_bug_report(
    folder: Path, study: Study, certified: Certified, failure: Failure, tried: Sequence[str]
) -> Path:
    outcome, browser = failure.outcome, study.settings.browser
    assert browser is not None
    stills = _up_to_the_bug(outcome)
    healthy = _same_moment(certified, stills)
    shots = (outcome.evidence or Evidence()).shots
    pressed = [still for still in stills if still.marks]
    images = (
        _marked(pressed[-1]) if pressed else None,
        stills[-1].frame if stills else None,
        healthy.frame if healthy else None,
        next((shot.image for shot in shots if not shot.frame and not pressed), None),
    )
    pictures = {name: image for name, image in zip(_PICTURES, images, strict=True) if image}
    for name in _PICTURES:
        (folder / name).unlink(missing_ok=True)
    for name, image in pictures.items():
        write_whole(folder / name, image)
    expected, got = expected_and_got(failure)
    text = _templates.get_template("bug-report.md.jinja").render(
        study=study,
        serve=(browser.serve or "").replace("{port}", _PORT),
        failure=failure,
        seed=outcome.seed,
        url=browser.url.replace("{seed}", str(outcome.seed)).replace("{port}", _PORT),
        expected=expected,
        got=got,
        opening=_opening(failure),
        inputs=list(_inputs(stills)),
        pictures=pictures,
        healthy_seed=certified.films[0].seed if healthy else None,
        errors=notes_of(outcome, "Errors").splitlines(),
        variation=notes_of(outcome, "A harmless change"),
        tried=tried,
    )
    write_whole(file := folder / "bug-report.md", study.privacy.scrub(text).encode())
    return file


def _up_to_the_bug(outcome: Outcome) -> list[Still]:
    """A test plays on after the round that broke an invariant."""
    stills, shots = list(stills_of(outcome)), (outcome.evidence or Evidence()).shots
    if not (outcome.breaches and stills and shots[1:] and (after := shots[1].frame)):
        return stills
    ends = [n for n, still in enumerate(stills) if still.marks or still is stills[-1]]
    end = min(ends, key=lambda n: pixels.difference(stills[n].frame, after))
    return [*stills[:end], replace(stills[end], frame=after, marks=())]


def _same_moment(certified: Certified, stills: Sequence[Still]) -> Still | None:
    """Where the healthy game stood after as many inputs, not counting those for new notices."""
    if not (certified.films and stills):
        return None
    numbers = [mark.number for still in stills for mark in still.marks]
    extra = sum(len(still.marks) for still in stills if certified.is_a_new_state(still.answer))
    count, film = max(numbers, default=0) - extra, stills_of(certified.films[0])
    return next((s for s in film if any(mark.number > count for mark in s.marks)), film[-1])


def _opening(failure: Failure) -> list[str]:
    """The test's way to the game, as far as it got."""
    path = test_paths(failure.files)[0]
    file, line = stopped_at(failure.files, failure.outcome) or ("", 0)
    script = ParsedScript(failure.files[path])
    reached = [s for s in script.opening if file != path or s.lineno <= line]
    return [ast.unparse(step.call) for step in script.page_steps if step.statement in reached]


def _inputs(stills: Sequence[Still]) -> Iterator[tuple[str, str]]:
    """Each with the name of the screen that it was made on."""
    screen, last = "", 0
    for still in stills:
        screen = still.answer or screen
        for mark in still.marks:
            if mark.number > last + 1:  # a long film loses its middle
                yield "", ""
            yield "" if screen == UNKNOWN else screen, mark.label.replace(", hold_ms=100", "")
            last = mark.number


def _marked(still: Still) -> bytes:
    inputs = [(mark.number, Input(mark.label, mark.points)) for mark in still.marks]
    return shots_of([SeenFrame(still.seconds, still.frame, still.answer, inputs)])[0].image
