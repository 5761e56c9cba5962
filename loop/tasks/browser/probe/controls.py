"""Reads a page's controls, and writes the locator that a person would write for one."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Error, Frame, Page

from loop.kit.canvas import live_frames
from loop.kit.redaction import redact

_CONTROLS = "a, button, input, summary, [role=button], [role=link], [onclick], [tabindex='0']"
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
    private: Sequence[str] = ()  # values that no locator may hold


def read_controls(page: Page, private: tuple[str, ...]) -> list[PageControl]:
    controls = []
    for frame in live_frames(page):
        with suppress(Error):  # it navigated meanwhile
            if frame.parent_frame is None or frame.frame_element().is_visible():
                found = frame.locator(_CONTROLS).evaluate_all(_DESCRIBE)
                for facts in found:
                    facts["words"] = redact(facts["words"], private)
                    controls.append(PageControl(frame, **facts, private=private))
    return controls


def quoted(text: str) -> str:
    return repr(text) if '"' in text else json.dumps(text, ensure_ascii=False)


def locator_code(control: PageControl) -> str:
    """The first way of naming it that finds it and nothing else."""
    scope = _scope(control.frame)
    target = control.frame.locator(_CONTROLS).nth(control.index)
    element = target.element_handle()
    for way in _ways(target.aria_snapshot(), element.evaluate(_ATTRIBUTES), control):
        if redact(way, control.private) != way:
            continue
        with suppress(Error):
            found = eval(f"frame.{way}", {"frame": control.frame})
            place, count = found.evaluate_all("(all, e) => [all.indexOf(e), all.length]", element)
            if (place, count) == (0, 1):
                return f"{scope}.{way}"
    return f"{scope}.locator({quoted(_CONTROLS)}).nth({control.index})"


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
