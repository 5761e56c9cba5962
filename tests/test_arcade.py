"""Each fault of the practice arcade does something to each kind of game, or says why not."""

import threading
from contextlib import contextmanager

from sandbox import fault_notes, make_server
from sandbox.arcade import FAULTS

KINDS, ROWS = range(1, 6), 8  # game 6 is of the kind of game 1
WATCH = """window.calls = []; setTimeout = (act) => act(); localStorage.clear();
    const note = (owner, name) => {
        const real = owner[name];
        owner[name] = function () { calls.push(name); return real.apply(this, arguments) };
    };
    note(console, "error"); note(EventTarget.prototype, "addEventListener");
    for (const name of ["drawArrays", "getExtension"]) note(WebGLRenderingContext.prototype, name);
    Image = new Proxy(Image, { construct: (real) => (calls.push("Image"), new real()) });"""
STATE = """() => [calls, score.innerText, ...[...document.querySelectorAll("canvas, div, button")]
    .map((e) => [e.className, e.disabled, e.offsetWidth, e.getBoundingClientRect().y])]"""


@contextmanager
def arcade(switches):
    with make_server(faults=switches) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/arcade"
        finally:
            server.shutdown()


def test_every_fault_changes_every_kind_of_game(browser):
    with browser.new_page(user_agent="iPhone") as page:
        page.add_init_script(WATCH)

        def state(site, number, mode):
            page.goto(f"{site}/{number}?mode={mode}")
            return page.frames[-1].evaluate(STATE)

        with arcade([]) as site:
            healthy = {(k, mode): state(site, k, mode) for k in KINDS for mode in ("2d", "3d")}
            assert all(state(site, kind + 5, "2d") == healthy[kind, "2d"] for kind in KINDS)
        for first in range(0, len(FAULTS), ROWS):
            faults = enumerate(FAULTS[first : first + ROWS])
            games = [(fault, kind, 5 * row + kind) for row, fault in faults for kind in KINDS]
            with arcade([f"{fault}:{number}" for fault, _, number in games]) as site:
                for fault, kind, number in games:
                    mode = "3d" if "mode=3d" in fault_notes([fault])[0] else "2d"
                    assert state(site, number, mode) != healthy[kind, mode], (fault, kind)


def test_a_fault_says_where_it_shows():
    assert fault_notes(["no-3d:2", "double-stake", "install-prompt", "tap-error"]) == [
        "no-3d shows only at /arcade/2 with ?mode=3d",
        "install-prompt shows only in the games at /arcade on an iPhone's first visit",
        "tap-error shows only in the games at /arcade",
    ]
