"""`nightloop init --url`: looks at the site, and drafts a study that fits it."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from loop.browser.site import may_probe
from loop.errors import BadInput, EnvironmentFailure
from loop.kit import pixels
from loop.kit.conditions import Condition
from loop.kit.vision.ocr import find_phrase
from loop.kit.vision.reader import LocalReader
from loop.models import KEY_VARIABLES
from loop.preflight.money import Watched, watch_rounds
from loop.preflight.scaffold import StudyDraft
from loop.study.program import Study
from loop.study.secrets import without
from loop.study.settings import Browser, Settings
from loop.study.text_file import read_env
from loop.system.listener import Listener
from loop.system.processes import Shell
from loop.system.text import one_line
from loop.tasks.browser.legibility import ocr_for
from loop.tasks.browser.probe import jobs, map_picture
from loop.tasks.browser.probe.jobs import Approach, Probe
from loop.tasks.browser.probe.mapping import Map, Spot
from loop.tasks.browser.probe.route import signs_in
from loop.tasks.browser.probe.screens import idle_of, quiet_region, telling
from loop.tasks.browser.task import open_browser_task

_SECRETS = {"username": "GAME_USER", "password": "GAME_PASSWORD"}
_GATE = {"username": "STAGING_USER", "password": "STAGING_PASSWORD"}
_WAYS_IN = {
    "http_credentials": "put STAGING_USER and STAGING_PASSWORD in .env, and run init again",
    "headers": "and run init again with --header",
    "certificate": "and run init again with --certificate",
}
_INPUTS, _SECONDS = 50, 150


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


def look_at_site(folder: Path, draft: StudyDraft, listener: Listener) -> StudyDraft:
    """A site that cannot be seen still gets the first draft, and a note that says why."""
    env = read_env(folder)
    has_account = all(env.get(name) for name in _SECRETS.values())
    secrets = {name: f"${{{variable}}}" for name, variable in _SECRETS.items()}
    looking = {"secrets": secrets if has_account else {}, "judge": (Condition(js="false"),)}
    browser = draft.browser.model_copy(update=looking)
    listener.doing(f"looking at {browser.url}")
    try:
        way, found, watched = _visit(folder, browser, env, listener)
    except EnvironmentFailure as failure:
        why = f"{failure}{_before_init(str(failure))}"
        return replace(draft, notes=(f"The site was not seen, so this draft is a guess: {why}",))
    route = way.route if way.arrived else way.sign_in or way.route
    needs_account = signs_in(route)
    judges = suggest(found)
    update: dict[str, object] = {
        "secrets": secrets if needs_account else {},
        "ignore_errors": tuple(dict.fromkeys(map(_as_pattern, way.failures))),
        **watched.settings,
    }
    own = urlsplit(browser.url.replace("{port}", "1")).hostname
    first = found.sheets[0].screen if found.sheets else None
    phrases = [line for line in first.lines if telling(line) > 1] if first else []
    return StudyDraft(
        browser=draft.browser.model_copy(update=update),
        judges=tuple(judges[:3]),
        route=tuple(line for move in route for line in move.code),
        frames=(first.frame, *first.variants[:3]) if first else (),
        phrase=max(phrases, key=telling).text if phrases else "",
        hosts=tuple(sorted(way.hosts - {own})),
        seen=tuple(map_picture.describe(found)) if found.inputs else (),
        notes=(
            *_notes(browser, way, found, needs_account and not has_account, bool(judges)),
            *watched.notes,
        ),
    )


def _as_pattern(error: str) -> str:
    """Long numbers, such as a time or an id, are others on the next load."""
    return re.sub(
        r"\d{4,}", r"\\d+", re.sub(r"([][\\^$.|?*+(){}])", r"\\\1", one_line(error)[:120])
    )


def _visit(
    folder: Path, browser: Browser, env: Mapping[str, str], listener: Listener
) -> tuple[Approach, Map, Watched]:
    settings = Settings.model_validate({"edit": "test_game.py", "browser": browser})
    study = Study(folder.resolve(), "draft", settings, "", b"", env)
    shell = Shell(without(KEY_VARIABLES, env), study.privacy.scrub)
    ocr, inputs = ocr_for(browser), _INPUTS if may_probe(browser) else 0
    with closing(shell), tempfile.TemporaryDirectory() as empty:
        study.folder.mkdir(parents=True, exist_ok=True)  # `serve` runs there
        with open_browser_task(study, Path(empty), [], LocalReader(ocr), ocr, shell) as task:
            job = Probe(task.setup, 1, (), inputs, _SECONDS, sketch=True)
            way, found = jobs.run_probe(task, job, listener.doing)
            for index, spot in _plays(found)[:1]:
                return way, found, watch_rounds(task, way, found.sheets[index], spot, listener)
            return way, found, Watched()


def _notes(
    browser: Browser, way: Approach, found: Map, lacks_account: bool, judged: bool
) -> list[str]:
    notes = [f"On the way: {move.summary}." for move in way.route]
    if lacks_account:
        notes.append(
            f"The site asks for a password. Put {' and '.join(_SECRETS.values())} in .env; with "
            "them set beforehand, and where it may press, init sees what lies behind it."
        )
    elif way.refused:
        notes.append(way.obstacle)
    if found.sheets:
        size = pixels.picture(found.sheets[0].screen.frame).size
        notes.append("Found the game's canvas, {}x{}.".format(*size))
    elif not way.sign_in:
        notes.append("No canvas was found. The test must first find its way to one.")
    if found.sheets and idle_of(found.sheets[0].screen).wanders:
        notes.append("Things move about on it with no input, so `changes` is a poor judge here.")
    if not may_probe(browser):
        notes.append("Nothing was pressed, as the site is not on this machine. --probe allows it.")
    elif found.sheets and not judged:
        notes.append(f"Nothing responded to {found.inputs} inputs. `nightloop probe` tries more.")
    return notes + [f"Seen in the page: {error}" for error in way.errors[:3]]


Suggestion = tuple[Condition, str]  # with what was seen


def _plays(found: Map) -> list[tuple[int, Spot]]:
    """With the index of its screen, the likeliest to be a round first."""
    plays = [(index, spot) for index, sheet in enumerate(found.sheets) for spot in sheet.spots]
    # A round keeps moving, where a dialog opens and stops. A title screen comes before either.
    plays = [play for play in plays if not found.sheets[play[0]].passes]
    plays.sort(key=lambda play: -play[1].response.change)
    plays.sort(key=lambda play: (_goes_back(*play), not play[1].response.moving, -play[0]))
    return plays


def suggest(found: Map) -> list[Suggestion]:
    plays = _plays(found)
    suggestions = [
        (condition, f"It followed {spot.action.code}.")
        for _, spot in plays
        for condition in reversed(spot.heard)  # a round's last call is the one that ends it
    ]
    for index, spot in plays[:1]:
        suggestions += _by_words(found, index, spot)
        region = quiet_region(found.sheets[index].screen, [spot.end.frame])
        why = f"It was still with no input, and changed after {spot.action.code}."
        suggestions.append((Condition(changes=region), why))
    return list(dict(reversed(suggestions)).items())[::-1]


def _goes_back(index: int, spot: Spot) -> bool:
    return spot.leads_to is not None and spot.leads_to < index


def _by_words(found: Map, index: int, spot: Spot) -> list[Suggestion]:
    """Only a round's own: not those of a dialog, nor of a screen that leads to a later round."""
    seen = [line for sheet in found.sheets[: index + 1] for line in sheet.screen.lines]
    new = [n for n in spot.end.lines if len(n.text) > 6 and not find_phrase(n.text, seen)]
    if not (new and spot.ends_alike and spot.response.moving):
        return []
    words = max(new, key=telling).text.lower().split()
    pattern = r"\s*".join(map(re.escape, words))  # OCR drops the spaces of tight lettering
    return [(Condition(reads=pattern), f"These words came after {spot.action.code}, each time.")]
