"""`nightloop init --url`: looks at the site, and drafts a study that fits it."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from loop.browser.site import may_probe
from loop.coders.explorer.extending import with_check
from loop.coders.explorer.plan import RoundCheck
from loop.coders.explorer.scripts import Script, described, judges, opening_inputs
from loop.errors import BadInput, EnvironmentFailure
from loop.kit import pixels
from loop.kit.vision.reader import LocalReader
from loop.models import KEY_VARIABLES
from loop.preflight.money import Watched, watch_rounds
from loop.preflight.scaffold import TEST, StudyDraft
from loop.records import Files, Outcome, Request
from loop.referee.wording import failure_in_words
from loop.study.program import Study
from loop.study.secrets import without
from loop.study.settings import Browser, Settings
from loop.study.text_file import read_env
from loop.system.listener import Listener
from loop.system.processes import Shell
from loop.system.text import one_line
from loop.tasks.browser.legibility import ocr_for
from loop.tasks.browser.probe.approach import Approach
from loop.tasks.browser.probe.route import signs_in
from loop.tasks.browser.probe.scout import Scouted
from loop.tasks.browser.task import BrowserTask, open_browser_task
from loop.tasks.browser.webgl import SMALLER_WINDOW

_SECRETS = {"username": "GAME_USER", "password": "GAME_PASSWORD"}
_GATE = {"username": "STAGING_USER", "password": "STAGING_PASSWORD"}
_WAYS_IN = {
    "http_credentials": "put STAGING_USER and STAGING_PASSWORD in .env, and run init again",
    "headers": "and run init again with --header",
    "certificate": "and run init again with --certificate",
}
_INPUTS, _ANOTHER_SEED = 160, 101
_CLEARLY_SLOWER = 1.25


def first_draft(folder: Path, headers: Sequence[str], **settings: Any) -> StudyDraft:
    """From the flags, and the variables that are set."""
    settings["headers"] = {n.strip(): v.strip() for n, _, v in (h.partition(":") for h in headers)}
    if not all(settings["headers"].values()):
        raise BadInput("--header takes 'Name: ${VARIABLE}', in single quotes")
    if all(map(read_env(folder).get, _GATE.values())):
        settings["http_credentials"] = {name: f"${{{v}}}" for name, v in _GATE.items()}
    try:
        return StudyDraft(Browser.model_validate({**settings, "judge": {"changes": [0, 0, 1, 1]}}))
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0] if first["loc"] else "url").removesuffix("s").replace("_", "-")
        reason = first["msg"].removeprefix("Value error, ")
        raise BadInput(f"--{flag} {reason}".replace("a `serve` command", "--serve CMD")) from None


def _before_init(failure: str) -> str:
    """A failure names settings, and there is no program.md to hold them yet."""
    ways = (way for name, way in _WAYS_IN.items() if f"browser.{name}" in failure)
    return "".join(f". For a draft that fits, remove program.md, {way}" for way in ways)


def look_at_site(
    folder: Path, first: StudyDraft, listener: Listener, is_virtual: bool = True
) -> StudyDraft:
    """A site that cannot be seen still gets the first draft, and a note that says why."""
    env = read_env(folder)
    has_account = all(env.get(name) for name in _SECRETS.values())
    secrets = {name: f"${{{variable}}}" for name, variable in _SECRETS.items()}
    browser = first.browser.model_copy(update={"secrets": secrets if has_account else {}})
    listener.doing(f"looking at {browser.url}")
    try:
        with _opened(folder, browser, env) as task:
            way, found, watched = _visit(task, listener, is_virtual)
    except EnvironmentFailure as failure:
        why = f"{failure}{_before_init(str(failure))}"
        return replace(first, notes=(f"The site was not seen, so this draft is a guess: {why}",))
    if found.wants_a_smaller_window:
        smaller = first.browser.model_copy(update={"viewport": SMALLER_WINDOW})
        return look_at_site(folder, replace(first, browser=smaller), listener, is_virtual)
    moves = way.route if way.arrived else way.sign_in or way.route
    route, needs_account = tuple(line for move in moves for line in move.code), signs_in(moves)
    update: dict[str, object] = {
        "secrets": secrets if needs_account else {},
        "ignore_errors": tuple(dict.fromkeys(map(_as_pattern, way.failures))),
        **watched.settings,
        **_settings_for(found),
    }
    own = urlsplit(browser.url.replace("{port}", "1")).hostname
    draft = StudyDraft(
        browser=first.browser.model_copy(update=update),
        judges=tuple(judges(found.round)) if found.round else (),
        route=route,
        hosts=tuple(sorted(way.hosts - {own})),
        seen=task.scrub(described(found)) if found.inputs else "",
    )
    notes = [*_notes(browser, way, found, needs_account and not has_account), draft.seen]
    notes += watched.notes
    if found.first:
        scripts = [
            _script(Script(found, route, by_sight), draft.browser.rounds, watched.checks)
            for by_sight in (True, False)
        ]
        draft = replace(draft, script=scripts[0])
        if found.round or found.opening:
            passed, verdict = _tried(draft, scripts, folder, env, listener)
            if found.round and found.is_virtual and not passed:
                # A game that counts frames, and gets few of them, plays otherwise in real time.
                listener.doing("the draft failed, so looking again without the virtual clock")
                return look_at_site(folder, first, listener, is_virtual=False)
            draft, notes = passed or draft, [*notes, verdict]
    return replace(draft, notes=tuple(filter(None, notes)))


def _settings_for(found: Scouted) -> dict[str, object]:
    if found.round is None:
        return {}
    return {
        "judge": (judges(found.round)[0][0],),
        "opening_inputs": opening_inputs(found.round),
        "rounds": 1 if found.round.end else 2,
        "clock": "virtual" if found.is_virtual else "real",
    }


def _script(script: Script, rounds: int, checks: Sequence[RoundCheck]) -> Files:
    files = script.files(TEST, "test_game", rounds)
    return {**files, TEST: reduce(with_check, checks, files[TEST])}


def _tried(
    draft: StudyDraft,
    scripts: Sequence[Files],
    folder: Path,
    env: Mapping[str, str],
    listener: Listener,
) -> tuple[StudyDraft | None, str]:
    """The draft with the first script that passes on the real clock, and what came of it."""
    listener.doing("trying the draft")
    errors = []
    try:
        with _opened(folder, draft.browser, env) as task:
            for script in scripts:
                outcome = task.attempt(Request(script, _ANOTHER_SEED))
                if outcome.status == "pass":
                    return _passed(task, draft, script, outcome)
                errors.append(failure_in_words(outcome))
    except EnvironmentFailure as failure:
        errors.append(str(failure))
    return None, f"Tried the draft, and it failed: {errors[0]}. A night may mend that."


def _passed(
    task: BrowserTask, draft: StudyDraft, script: Files, real: Outcome
) -> tuple[StudyDraft, str]:
    """The virtual clock computes every frame, where a heavy game would skip some in real time."""
    verdict = f"Tried the draft: it passed in {real.seconds:.0f} s."
    verdict += "".join(f" But {words}." for words in real.breaches[:1])
    browser = draft.browser
    if browser.clock == "virtual":
        stepped = task.attempt(Request(script, _ANOTHER_SEED, fast=True))
        if stepped.seconds > _CLEARLY_SLOWER * real.seconds:
            browser = browser.model_copy(update={"clock": "real"})
            verdict += f" The virtual clock took {stepped.seconds:.0f} s, so it is left off."
    return replace(draft, script=script, browser=browser), verdict


def _as_pattern(error: str) -> str:
    """Long numbers, such as a time or an id, are others on the next load."""
    return re.sub(
        r"\d{4,}", r"\\d+", re.sub(r"([][\\^$.|?*+(){}])", r"\\\1", one_line(error)[:120])
    )


@contextmanager
def _opened(folder: Path, browser: Browser, env: Mapping[str, str]) -> Iterator[BrowserTask]:
    settings = Settings.model_validate({"edit": TEST, "browser": browser})
    study = Study(folder.resolve(), "draft", settings, "", b"", env)
    shell = Shell(without(KEY_VARIABLES, env), study.privacy.scrub)
    ocr = ocr_for(browser)
    with closing(shell), tempfile.TemporaryDirectory() as empty:
        study.folder.mkdir(parents=True, exist_ok=True)  # `serve` runs there
        with open_browser_task(study, Path(empty), [], LocalReader(ocr), ocr, shell) as task:
            yield task


def _visit(
    task: BrowserTask, listener: Listener, is_virtual: bool
) -> tuple[Approach, Scouted, Watched]:
    browser = task.setup.browser
    way, found = task.scouting.scout(
        (),
        lambda news: listener.doing(task.scrub(news)),
        _INPUTS if may_probe(browser) else 0,
        may_shrink=not (browser.viewport or browser.device),
        is_virtual=is_virtual,
    )
    way.errors, way.failures = [*map(task.scrub, way.errors)], [*map(task.scrub, way.failures)]
    if not found.round or found.round.end:
        return way, found, Watched()
    watched = watch_rounds(task, way, found.round, found.is_virtual, listener)
    return way, replace(found, round=replace(found.round, played=watched.played)), watched


def _notes(browser: Browser, way: Approach, found: Scouted, lacks_account: bool) -> list[str]:
    notes = [f"On the way: {move.summary}." for move in way.route]
    if lacks_account:
        notes.append(
            f"The site asks for a password. Put {' and '.join(_SECRETS.values())} in .env; with "
            "them set beforehand, and where it may press, init sees what lies behind it."
        )
    elif way.refused:
        notes.append(way.obstacle)
    if found.first:
        notes.append(
            "Found the game's canvas, {}x{}.".format(*pixels.picture(found.first.frame).size)
        )
    elif way.arrived:
        notes.append(f"Found the game's canvas, but could not watch it: {found.cut_short}.")
    elif not way.sign_in:
        notes.append(
            f"No game canvas was found. {way.no_canvas} The test must find its way to one."
        )
    if not may_probe(browser):
        notes.append("Nothing was pressed, as the site is not on this machine. --probe allows it.")
    return notes + [f"Seen in the page: {error}" for error in way.errors[:3]]
