"""The `board` and `webgl` checks."""

from contextlib import suppress

import numpy as np
from playwright.sync_api import Error, Page

from loop.kit import pixels
from loop.kit.camera import measure
from loop.kit.canvas import Canvas, live_frames
from loop.playtest import screen
from loop.playtest.oracle import Rules
from loop.playtest.values import Check

_BACKDROP = "#7b6a8c"  # no game's own colour, and one on which black and white both show
_LEAST_SIDE = 24  # a smaller WebGL canvas is a feature test
# Unlike a box, this knows of ancestors that clip.
_UNCLIPPED = """element => new Promise(done => {
    const observer = new IntersectionObserver(([seen]) => done(seen.intersectionRatio));
    observer.observe(element);
    setTimeout(done, 2000, 1);
})"""
_WEBGL = """() => __nightloopCanvases.all().filter(canvas => {
    const {context, refused} = __nightloopCanvases.facts(canvas);
    return /webgl/.test(context || refused);
})"""
_FATE = """canvas => {
    const {context} = __nightloopCanvases.facts(canvas);
    if (!context) return "was refused a WebGL context";
    if (canvas.getContext(context).isContextLost()) return "lost its WebGL context";
    return __nightloopPlaytest.wasLost(canvas) ? "lost its WebGL context for a while" : "";
}"""
_IS_2D = "e => e.localName === 'canvas' && __nightloopCanvases.facts(e)?.context === '2d'"
_NAME = "e => e.localName + (e.id ? `#${e.id}` : '')"


def is_flat(page: Page, thing: Canvas) -> bool:
    """By its own pixels: a score laid over an empty canvas must not pass for a picture."""
    return pixels.is_blank(own_picture(page, thing))


def own_picture(page: Page, thing: Canvas) -> bytes:
    alone = thing.element.evaluate_handle("element => [element]")
    is_canvas = thing.element.evaluate("element => element.localName") == "canvas"
    if is_canvas:  # layers of canvas make one picture
        alone = thing.element.evaluate_handle(
            "e => [...e.parentNode.children].filter(c => c.localName === 'canvas' && "
            "(c === e || !/webgl/.test(__nightloopCanvases.facts(e)?.context)))"
        )
    with screen.isolated(thing.frame, alone, _BACKDROP, bare=is_canvas):
        return pixels.jpeg(screen.part_of(page, thing))


def check_board(page: Page, board: Canvas | None, rules: Rules) -> Check:
    if board is None:
        return Check("board", False, f"nothing visible matches `{rules.board}`")
    if not measure(board.frame, board.element).visible:
        return Check("board", False, f"{board.element.evaluate(_NAME)} is transparent")
    geometry, size = board.geometry, page.viewport_size
    assert size
    whole = float(np.prod(geometry.bounds[2:] - geometry.bounds[:2]))
    corners = (
        np.maximum(geometry.bounds, geometry.window),
        np.minimum(geometry.bounds, geometry.window),
    )
    shown = float(np.prod(np.maximum(corners[1][2:] - corners[0][:2], 0)))
    shown = min(shown, whole * board.element.evaluate(_UNCLIPPED))
    share = shown / (geometry.screen_width**2 * size["height"] / size["width"])
    cut = f", and {1 - shown / whole:.0%} of it is cut off" if shown < 0.95 * whole else ""
    ok = round(share, 3) >= rules.share
    percent = f"{100 * share:.3g}%", f"{100 * rules.share:.3g}%"
    return Check("board", ok, f"fills {percent[0]} of the screen (at least {percent[1]}){cut}")


def check_webgl(page: Page, board: Canvas | None, is_required: bool) -> Check:
    canvases = _webgl_canvases(page)
    if not canvases:
        if is_required:
            return Check("webgl", False, "no canvas on screen uses WebGL, and `webgl` is set")
        return Check("webgl", True, "no canvas on screen uses WebGL", covered=False)
    for canvas in canvases:
        if fate := canvas.element.evaluate(_FATE):
            return Check("webgl", False, f"{canvas.element.evaluate(_NAME)} {fate}")
    # A layer for effects may be empty, as long as some layer is not.
    if all(is_flat(page, canvas) for canvas in canvases):
        if (
            board
            and not is_required
            and board.element.evaluate(_IS_2D)
            and not is_flat(page, board)
        ):
            return Check(
                "webgl", True, "its only WebGL is an empty layer by a 2D board", covered=False
            )
        name = canvases[0].element.evaluate(_NAME)
        return Check("webgl", False, f"{name} has a WebGL context, and is one flat colour")
    return Check("webgl", True, "drew a picture and kept its context")


def _webgl_canvases(page: Page) -> list[Canvas]:
    found = []
    for frame in live_frames(page):
        with suppress(Error):
            for handle in frame.evaluate_handle(_WEBGL).get_properties().values():
                if element := handle.as_element():
                    found.append(Canvas(frame, element, measure(frame, element)))
    return [c for c in found if c.geometry.visible and min(c.geometry.size) >= _LEAST_SIDE]
