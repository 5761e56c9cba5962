"""The browser task's part of the brief: the judge, the ladder and the kit's reference."""

import inspect
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from loop.browser.site import needs_care
from loop.kit.game import Game
from loop.kit.replies import GameReplies
from loop.kit.session import ACTION_TIMEOUT_MS
from loop.kit.vision.fixture import GameVision
from loop.study.settings import Browser
from loop.tasks.browser.ladder import rung_names
from loop.tasks.browser.rules import IMPORTS


def _reference(fixture: str, kind: type) -> list[str]:
    """Read from the kit itself, so that it cannot go stale."""
    lines = []
    for name, method in vars(kind).items():
        if not name.startswith("_"):
            parameters = list(inspect.signature(method).parameters.values())[1:]
            shown = ", ".join(str(p.replace(annotation=p.empty)) for p in parameters)
            words = " ".join(str(method.__doc__).split())
            lines.append(f"`{fixture}.{name}({shown})` {words}")
    return lines


def manual(browser: Browser, vision: str) -> str:
    text = Path(__file__).with_name("manual.md.jinja").read_text()
    template = Environment(undefined=StrictUndefined, trim_blocks=True).from_string(text)
    return template.render(
        browser=browser,
        vision=vision,
        careful=needs_care(browser),
        imports=IMPORTS,
        rungs=rung_names([milestone.name for milestone in browser.milestones], browser.rounds),
        calls=_reference("game", Game)
        + _reference("vision", GameVision)
        + _reference("replies", GameReplies),
        action_seconds=ACTION_TIMEOUT_MS // 1000,
    )
