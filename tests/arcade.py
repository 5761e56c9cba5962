"""Oracles for the practice arcade and for pages that a test writes."""

import yaml
from studies import PYTHON, ROOT, write

PRACTICE = yaml.safe_load((ROOT / "sandbox" / "PLAYTEST.md").read_text().split("---")[1])
# A failing check waits out the whole grace, and a passing one none of it.
HASTY = {"grace": 0.3}
FLAT, SOLID = {"modes": ["2d"]}, {"modes": [{"name": "3d", "webgl": True}]}
BOARD = """<meta name="viewport" content="width=device-width"><body style="margin: 0">
<canvas width="390" height="400"></canvas><nav id="dock"><button>Go</button></nav>
<script>document.querySelector("canvas").getContext("2d").fillRect(50, 50, 100, 100)</script>"""


def write_oracle(folder, settings, prose="The gems are in view."):
    write(folder, {"PLAYTEST.md": f"---\n{yaml.safe_dump(settings)}---\n{prose}\n"})
    return folder


def arcade(games, **settings):
    """The practice oracle. `games` has for each name its number, its fault and its own settings."""
    switches = "".join(f" --fault {fault}:{n}" for n, fault, _ in games.values() if fault)
    listed = [
        {"name": name, "url": f"http://127.0.0.1:{{port}}/arcade/{n}?mode={{mode}}", **own}
        for name, (n, _, own) in games.items()
    ]
    serve = f"{PYTHON} -m loop sandbox --port {{port}}{switches}"
    return PRACTICE | {"serve": serve, "watch": 0.7, "games": listed} | settings


def pages(folder, games, **settings):
    """`games` has for each name what follows BOARD on its page, and its own settings."""
    write(folder, {f"{name}.html": BOARD + html for name, (html, _) in games.items()})
    listed = [
        {"name": name, "url": f"http://127.0.0.1:{{port}}/{name}.html", **own}
        for name, (_, own) in games.items()
    ]
    serve = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1"
    return write_oracle(
        folder, {"serve": serve, "dock": "#dock", "watch": 0, "games": listed} | settings
    )


def failures(rows):
    found = {row["game"]: {} for row in rows}
    for row in rows:
        if not row["ok"] and not row["detail"].startswith("not checked"):
            found[row["game"]][row["check"]] = row["detail"]
    return found
