"""A page's controls, the locator that a person would write for each, and the moves that they offer.

The words below only order the search.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Error, Frame, Page

from loop.kit.canvas import live_frames
from loop.kit.redaction import redact
from loop.system.text import one_line
from loop.tasks.browser.probe.screens import Move, quoted

_CONTROLS = "a, button, input, summary, [role=button], [role=link], [onclick], [tabindex='0']"
_PLAIN = "div, span, li, p, img, h1, h2, h3"  # a script may have made a control of any
_DESCRIBE = Path(__file__).with_name("controls.js").read_text()
_ATTRIBUTES = """e => Object.fromEntries([...e.attributes].map(a => [a.name, a.value])
    .concat([['tag', e.localName], ['label', e.labels?.[0]?.innerText.trim() ?? '']]))"""


@dataclass(frozen=True)
class PageControl:
    frame: Frame
    index: int
    field: str  # an input's type; "" for something to click
    words: str
    href: str
    form: int
    submits: bool
    required: bool
    disabled: bool
    notice: bool  # in a dialog or a banner
    margin: bool  # in the page's header, footer or navigation
    area: float
    selector: str  # for `game.click`; "" if it has no id and no words
    plain: bool  # not a control by its markup
    private: Sequence[str] = ()  # values that no locator may hold


def read_controls(page: Page, private: tuple[str, ...]) -> list[PageControl]:
    controls = []
    for frame in live_frames(page):
        with suppress(Error):  # it navigated meanwhile
            if frame.parent_frame is None or frame.frame_element().is_visible():
                found = frame.locator(f"{_CONTROLS}, {_PLAIN}").evaluate_all(_DESCRIBE, _CONTROLS)
                for facts in found:
                    facts["words"] = redact(facts["words"], private)
                    controls.append(PageControl(frame, **facts, private=private))
    return controls


def locator_code(control: PageControl) -> str:
    """The first way of naming it that finds it and nothing else."""
    scope = _scope(control.frame)
    kind = f":is({_PLAIN}):not({_CONTROLS})" if control.plain else _CONTROLS
    target = control.frame.locator(kind).nth(control.index)
    element = target.element_handle()
    for way in _ways(target.aria_snapshot(), element.evaluate(_ATTRIBUTES), control):
        if redact(way, control.private) != way:
            continue
        with suppress(Error):
            found = eval(f"frame.{way}", {"frame": control.frame})
            place, count = found.evaluate_all("(all, e) => [all.indexOf(e), all.length]", element)
            if (place, count) == (0, 1):
                return f"{scope}.{way}"
    return f"{scope}.locator({quoted(kind)}).nth({control.index})"


def _scope(frame: Frame) -> str:
    if frame.parent_frame is None:
        return "page"
    siblings = frame.parent_frame.locator("iframe")
    index = siblings.evaluate_all("(all, e) => all.indexOf(e)", frame.frame_element())
    return f'{_scope(frame.parent_frame)}.locator("iframe").nth({index}).content_frame'


def _ways(snapshot: str, attributes: dict[str, Any], control: PageControl) -> Iterator[str]:
    def named(method: str, name: str) -> Iterator[str]:
        # A name with a number in it, such as a jackpot, may be another name tomorrow.
        if name and len(name) <= 60 and not re.search(r"\d", name):
            yield f"{method}{quoted(name)})"
            yield f"{method}{quoted(name)}, exact=True)"

    if control.field:
        yield from named("get_by_label(", attributes["label"] or attributes.get("aria-label", ""))
        yield from named("get_by_placeholder(", attributes.get("placeholder", ""))
    elif role := re.match(r"- '?(\w+) \"([^\"\\]+)\"", snapshot):
        yield from named(f'get_by_role("{role[1]}", name=', role[2])
    for name in ("data-testid", "name", "href", "id", "action", "value", "type"):
        if value := attributes.get(name):
            yield f"locator({quoted(attributes['tag'] + f'[{name}={json.dumps(value)}]')})"
    yield from named("get_by_text(", control.words)


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({words.replace(', ', '|')})\b", re.IGNORECASE)


_NEVER = any_of(
    r"(log|sign)[ -]?(out|off|up), delete, remove, deposit, withdraw, buy, pay, purchase, "
    r"checkout, subscribe, register, exclude, close (my )?account, reset"
)
_CLOSES = any_of("accept, agree, allow, ok, okay, yes, continue, close, dismiss, reject, decline")
_ONWARD = any_of(r"play, start, launch, enter, open, continue, games?, (log|sign)[ -]?in")
_ASIDE = any_of("help, about, terms, privacy, policy, contact, settings, manage, forgot, more")
_ACCOUNT = re.compile(r"user|mail|login|account", re.IGNORECASE)
_TYPED = ("text", "email", "tel", "number", "password")


def _clickable(controls: Sequence[PageControl]) -> list[PageControl]:
    return [c for c in controls if not (c.field or c.disabled or _NEVER.search(c.words))]


def game_controls(controls: Sequence[PageControl]) -> list[PageControl]:
    """Those that may play a game whose canvas shows."""
    named = (c for c in _clickable(controls) if redact(c.selector, c.private) == c.selector)
    return [c for c in named if c.selector and not (c.href or c.margin or c.submits)]


def _label(control: PageControl) -> str:
    return one_line(control.words, 40) or "an unnamed control"


def notice_buttons(controls: Sequence[PageControl]) -> list[PageControl]:
    buttons = [control for control in _clickable(controls) if control.notice and not control.plain]
    return sorted(
        buttons, key=lambda c: (not _CLOSES.search(c.words), bool(_ASIDE.search(c.words)), c.href)
    )


def dismissal(button: PageControl) -> Move:
    return Move(
        f'Answer the notice with "{_label(button)}"',
        "A notice stands over the page, and this button makes it go away.",
        (f"{locator_code(button)}.click()",),
    )


def leads(controls: Sequence[PageControl], url: str) -> list[tuple[int, PageControl]]:
    """What might lead to the game, each with a cost. It stays on the site."""
    found = []
    for control in _clickable(controls):
        target = urlsplit(control.href)
        if (control.notice and not control.plain) or (
            control.href and target.hostname != urlsplit(url).hostname
        ):
            continue
        words = f"{control.words} {target.path}"
        if not _NEVER.search(words):
            cost = 3 - 2 * bool(_ONWARD.search(words)) + 3 * bool(_ASIDE.search(words))
            found.append((cost + 2 * control.margin + 2 * control.plain, control))
    return sorted(found, key=lambda lead: (lead[0], -lead[1].area))


def following(control: PageControl) -> Move:
    return Move(
        f'Follow "{_label(control)}"',
        "There is no game on this page, and this is the control that leads on towards a canvas.",
        (f"{locator_code(control)}.click()",),
    )


def sign_in(controls: Sequence[PageControl], secret_names: Sequence[str]) -> Move | None:
    """Fills a password's form, or the first half of a form that asks in two steps."""
    fields = [control for control in controls if control.field in _TYPED]
    anchors = [f for f in fields if f.field == "password"]
    anchors = anchors or [f for f in fields if _ACCOUNT.search(f.words) and not f.margin]
    if not anchors or not secret_names:
        return None
    form = [c for c in controls if (c.frame, c.form) == (anchors[0].frame, anchors[0].form)]
    pairs = list(_match([control for control in form if control in fields], secret_names))
    if not pairs:
        return None
    code = [f"{locator_code(field)}.fill(secrets[{quoted(name)}])" for field, name in pairs]
    code += [f"{locator_code(c)}.check()" for c in form if c.field == "checkbox" and c.required]
    buttons = [
        c for c in form if not (c.field or c.href or c.notice or c.plain or _NEVER.search(c.words))
    ]
    buttons = [c for c in buttons if c.submits or _ONWARD.search(c.words)]
    if buttons:
        button = max(buttons, key=lambda c: (c.submits, bool(_ONWARD.search(c.words))))
        code.append(f"{locator_code(button)}.click()")
    else:
        code.append(f'{locator_code(pairs[-1][0])}.press("Enter")')
    used = " and ".join(name for _, name in pairs)
    return Move("Sign in", f"The site asks for an account. Its form takes {used}.", tuple(code))


def _match(
    fields: Sequence[PageControl], names: Sequence[str]
) -> Iterator[tuple[PageControl, str]]:
    def fit(field: PageControl, name: str) -> float:
        is_password = bool(re.search(r"pass|pwd|pin|secret", name, re.IGNORECASE))
        alike = (
            SequenceMatcher(None, name.lower(), w).ratio() for w in field.words.lower().split()
        )
        return 2 * (is_password == (field.field == "password")) + max(alike, default=0)

    chosen: dict[PageControl, str] = {}
    for field, name in sorted(((f, n) for f in fields for n in names), key=lambda p: -fit(*p)):
        if field not in chosen and name not in chosen.values():
            chosen[field] = name
    return ((field, chosen[field]) for field in fields if field in chosen)
