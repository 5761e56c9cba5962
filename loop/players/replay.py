"""A game as one HTML page with a scrubber. It makes no request."""

import base64
import gzip
import html
import json
from pathlib import Path
from string import Template

from loop.players.manifest import PlayableGame
from loop.players.trace import Trace
from loop.system.text import one_line

_PAGE, _STYLE, _SCRIPT = (
    Path(__file__).with_name(f"replay.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
)


def replay_page(trace: Trace, game: PlayableGame) -> str:
    """The game's own text goes in packed, so none of it can be taken for markup."""
    extras = json.dumps({"painter": game.painter, "unit": game.settings.unit})
    packed = gzip.compress(f"[{trace.as_json()},{extras}]".encode(), compresslevel=5, mtime=0)
    return Template(_PAGE).substitute(
        title=html.escape(one_line(f"{trace.game}, seed {trace.seed}: {trace.player}")),
        style=_STYLE,
        script=_SCRIPT,
        packed=base64.b64encode(packed).decode(),
    )
