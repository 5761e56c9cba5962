"""Keys: where they go, chords, and letters that Playwright's keyboard lacks."""

import re
from pathlib import Path

from playwright.sync_api import Page

from .camera import devtools
from .canvas import Canvas

_FOCUS = Path(__file__).with_name("focus.js").read_text()


def give_focus(canvas: Canvas, is_text: bool = False, is_forced: bool = False) -> None:
    canvas.element.evaluate(_FOCUS, {"isText": is_text, "isForced": is_forced})


def chord(name: str) -> list[str]:
    """The keys of "Shift+a", and of "Control++"."""
    return re.findall(r"(.[^+]*)\+?", name, re.DOTALL) or [name]


def set_key(tab: Page, name: str, is_down: bool) -> None:
    if name.isascii() or len(name) > 1:
        (tab.keyboard.down if is_down else tab.keyboard.up)(name)
    else:  # Playwright knows only a US keyboard
        event = {"type": "keyDown", "text": name} if is_down else {"type": "keyUp"}
        devtools(tab).send("Input.dispatchKeyEvent", event | {"key": name})
