"""A game that never starts fails the gate, and one that is slow or waits for a tap does not."""

import re

import pytest
from arcade import HASTY, failures, pages
from studies import nightloop_json

from loop.playtest.start import LOADING

OVER = """<div id="c" style="position: fixed; inset: 0 0 auto; height: 400px; display: grid;
    place-items: center; background: #123; color: #fff">%s</div>"""
DRAWN = """<script>pen = document.querySelector("canvas").getContext("2d");
    pen.font = "30px sans-serif"; pen.fillText("Loading 87%", 120, 250)</script>"""
LOCK = "<script>go = dock.firstChild; go.disabled = true</script>"
LATER = "<script>setTimeout(() => { %s }, 2500)</script>"
NOTE = '<p style="position: fixed; %s">Loading...</p>'
ON = "<script>%s.addEventListener('%s', () => { %s })</script>"
NO_DOCK, BRIEF = {"dock": False}, {"timeout": 1}
STUCK = BRIEF | HASTY
BEGIN = "c.remove(); go.disabled = false"
SPINNER = """<div class="preloader"
    style="position: fixed; top: 180px; left: 175px; padding: 16px; border: 4px solid"></div>"""
TITLE = OVER % "Tap to play" + ON % ("c", "click", "c.innerText = 'Loading'")
NO_BOARD = "<div id=c>Loading<style>canvas { display: none }</style></div>"
FOREIGN_TITLE = OVER % "Toca la pantalla" + ON % ("window", "click", "c.remove()")
ADD = "<script>dock.innerHTML += '%s'</script>"
# Each has its page, its settings, and the checks that it fails.
STARTS = {
    "drawn-loader": (DRAWN, NO_DOCK | STUCK, ["board"]),
    "blank-cover": (OVER % "", NO_DOCK | STUCK, ["board"]),
    "disabled": (LOCK, NO_DOCK | STUCK, ["dock"]),
    "slow": (OVER % "Loading..." + LOCK + LATER % BEGIN, HASTY, []),
    "title": (OVER % f"<button onclick='{BEGIN}'>Go</button>" + LOCK, BRIEF, []),
    "swiped": (LOCK + ON % ("document", "touchstart", ""), NO_DOCK, []),
}
MORE_STARTS = {
    "small-loader": (NOTE % "top: 180px; left: 160px", STUCK, ["board"]),
    "named-loader": (SPINNER, STUCK, ["board"]),
    "loader-after-the-tap": (TITLE, NO_DOCK | STUCK, ["board"]),
    "foreign-loader": (OVER % "Ladataan...", STUCK, ["board"]),
    "only-a-link": (LOCK + ADD % "<a href=x>Home</a>", STUCK, ["dock"]),
    "slow-drawn": (DRAWN + LATER % "pen.clearRect(0, 200, 390, 200)", HASTY, []),
    "slow-dock": (LOCK + LATER % "go.disabled = false", HASTY, []),
    "slow-board": (NO_BOARD + LATER % "c.remove()", HASTY, []),
    "tap-anywhere": (FOREIGN_TITLE, NO_DOCK | BRIEF, []),
    "menu": (OVER % "<button>Easy</button><button>Hard</button>", NO_DOCK, []),
    "widget": (NOTE % "top: 0; right: 0", {}, []),
    "outlived": (NOTE % "top: 180px; left: 160px; z-index: -1", {}, []),
    "one-disabled": (LOCK + ADD % "<button>Bet</button>", {}, []),
    "disabled-by-the-tap": (ON % ("dock", "click", "dock.firstChild.disabled = true"), {}, []),
}


@pytest.mark.parametrize("starts", [STARTS, pytest.param(MORE_STARTS, marks=pytest.mark.slow)])
def test_only_a_game_that_never_starts_fails(tmp_path, starts):
    pages(tmp_path, {name: (html, own) for name, (html, own, _) in starts.items()})
    found = failures(nightloop_json(tmp_path, "playtest", "gate", "--workers", 3, status=1))
    expected = {name: checks for name, (*_, checks) in starts.items()}
    assert {name: list(checks) for name, checks in found.items()} == expected, found


def test_a_loaders_words_are_told_from_a_games():
    loaders = ["Loading…", "NOWLOADING", "Loading assets (3/9)", "Loading maps 40%", "Cargando..."]
    others = ["Loading Bay", "Reloading", "Loading complete", "Loading leaderboard...", "100%"]
    assert [text for text in loaders + others if re.search(LOADING, text, re.I)] == loaders
