"""Judged sessions in this process, on small pages that a test writes."""

from contextlib import contextmanager, nullcontext

from loop.browser.virtual_clock import VirtualClock, install
from loop.kit.session import JudgedSession
from loop.kit.settings import SessionSettings
from loop.kit.vision.ocr import Ocr

# Draws on every canvas. `play()` is a round: it asks the server, and then turns them green.
SCRIPT = """<script>
var paint = (colour) => document.querySelectorAll('canvas').forEach(canvas => {
  const pen = canvas.getContext('2d');
  pen.fillStyle = colour; pen.fillRect(0, 0, 2000, 2000);
  pen.fillStyle = '#fff'; pen.fillRect(10, 10, 40, 40);
});
var won = () => paint('#0a0');
var play = () => fetch('/round.json', {cache: 'no-store'}).then(r => r.json()).then(won);
paint('#00a');
</script>"""
CANVAS = "<canvas id=c width=600 height=300></canvas>"


def game_page(html=CANVAS, script="c.onclick = play"):
    return f"<!doctype html><body style='margin: 0'>{html}{SCRIPT}<script>{script}</script>"


class Reader(Ocr):
    def meter_text(self, picture):
        return ""


class VirtualSession(JudgedSession):
    def _make_clock(self, page):
        return VirtualClock(page)


@contextmanager
def session_at(browser, url, clock="virtual", dead_from=0, **settings):
    settings = SessionSettings(url=url, **{"judge": {"response": "**/round.json"}, **settings})
    is_virtual = clock == "virtual"
    with browser.new_context() as context:
        if is_virtual:
            install(context, 1, skip_draws=True)
        kind = VirtualSession if is_virtual else JudgedSession
        session = kind(context, settings, Reader(), dead_from)
        session.open(url)
        fixtures = session.game, session.replies
        with session.clock.lent_to_a_test(*fixtures) if is_virtual else nullcontext():
            yield session


def verdict(session):
    """None for a pass."""
    session.last_look()
    return session.failure_reason()
