"""Whether a canvas is WebGL, and whether a smaller window would spare it work."""

from loop.kit.canvas import Canvas
from loop.kit.game import Game
from loop.study.settings import Viewport

SMALLER_WINDOW = Viewport(width=960, height=540)
_HAS_WEBGL = "c => !!(c.getContext('webgl2') ?? c.getContext('webgl'))"
_PIXELS = "c => c.width * c.height"
_RESIZE_MS = 1000


def has_webgl(canvas: Canvas) -> bool:
    return bool(canvas.drawn().evaluate(_HAS_WEBGL))


def draws_less_when_smaller(canvas: Canvas, game: Game) -> bool:
    """Some games only scale the same pixels down. The page is of no more use afterwards."""
    if not has_webgl(canvas):
        return False
    before = canvas.drawn().evaluate(_PIXELS)
    canvas.tab.set_viewport_size({"width": SMALLER_WINDOW.width, "height": SMALLER_WINDOW.height})
    game.wait(_RESIZE_MS)
    return bool(canvas.drawn().evaluate(_PIXELS) < 0.7 * before)
