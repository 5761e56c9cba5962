"""A WebGL canvas is photographed whole, whatever lies over one of its edges."""

import numpy as np
import pytest

from loop.kit import pixels
from loop.kit.browser import new_page
from loop.kit.camera import screenshot

GAME = """<canvas id=game width=400 height=400></canvas><script>
const gl = game.getContext("webgl"); gl.clearColor(0, 1, 0, 1); gl.clear(gl.COLOR_BUFFER_BIT)
</script>"""
TOP = "position: fixed; left: 0; top: 0; width: 100%; height: 170px; border: 0; background: red"
BANNER = f"<div style='{TOP}'>Install the game</div>"
PAGES = {
    "banner": BANNER + GAME,
    "scroller": f"<div style='{TOP}; overflow: auto'><p style='height: 900px'></div>{GAME}",
    "component": f"""<div id=host></div>{GAME}
        <script>host.attachShadow({{mode: "closed"}}).innerHTML = `{BANNER}`</script>""",
    "advert": f"<iframe style='{TOP}' src=http://adverts.test/red></iframe>{GAME}",
    "framed": f"{BANNER}<iframe src=http://games.test/game width=400 height=400 frameborder=0>",
}
PARTS = {
    "game": GAME,
    "red": "<body style='background: red'>",
    "styled": """<style>@layer first, second; @layer first { p { box-shadow: 0 0 9px 9px blue } }
        div { box-shadow: 0 0 9px 9px red }</style><p>a</p><div>b</div><input><button>c</button>"""
    + GAME,
}


@pytest.fixture(scope="module")
def picture_of(browser):
    def serve(route):
        body = (PAGES | PARTS)[route.request.url.rpartition("/")[2]]
        route.fulfill(content_type="text/html", body=f"<!doctype html><body style=margin:0>{body}")

    def picture_of(name, untouched=False):
        with browser.new_context(viewport={"width": 400, "height": 400}) as context:
            context.route("**", serve)
            page = context.new_page() if untouched else new_page(context, [], 5000)
            page.goto(f"http://lobby.test/{name}")
            return np.asarray(pixels.picture(screenshot(page)), int)

    return picture_of


@pytest.mark.parametrize("name", PAGES)
def test_an_overlay_cuts_no_band_from_a_webgl_canvas(picture_of, name):
    picture = picture_of(name)
    assert np.abs(picture[180:390, :390] - (0, 255, 0)).max() < 20
    assert np.abs(picture[100, 200] - (255, 0, 0)).max() < 20


def test_a_page_keeps_its_own_looks(picture_of):
    assert (picture_of("styled") == picture_of("styled", untouched=True)).all()
