"""A model that has only a folder of files drives the real Anthropic adapter. See relay.py.

    python benchmarks/relayed.py demo FOLDER WORK [FLAGS]    # it codes; the flags are `run`'s
    python benchmarks/relayed.py vision FOLDER WORK [--layouts 6]    # it names the slot's states
    python benchmarks/relayed.py review FOLDER WORK [--only FAULT]   # it reviews the arcade

Tell the model to follow FOLDER/README.md, and keep it from this repository and from WORK, which
holds the study or the right answers. Each exercise needs its own FOLDER. Dollars are estimates.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from playwright.sync_api import Browser, Route, sync_playwright
from relay import Relay

from loop.kit.browser import launch
from loop.kit.vision.prompt import UNKNOWN, parse_prompt
from loop.models import KEY_VARIABLES, Ledger, ModelVision, open_model
from loop.preflight.scaffold import write_demo
from loop.study.settings import Backend
from sandbox import make_server
from sandbox.arcade import FAULTS
from sandbox.layout import make_layout
from sandbox.slot import deal
from sandbox.stage import Box

ROOT = Path(__file__).parents[1]
# The name goes on record, so it claims no real model. The prices are claude-sonnet-5-5's.
MODEL = {
    "provider": "anthropic",
    "model": "relayed",
    "prices": {"input": 2, "output": 10},
    "timeout": 7200,
}
# It quotes none of the game's words, which differ by layout, and leaves out the paytable.
PROMPT = parse_prompt("""Classify this screenshot of a slot game.
## intro
A title screen with a button to enter the game. There are no reels.
## ready
The reels are still, and the message invites a spin. No round's outcome is announced.
## spinning
The reels are turning.
## bonus
The player is asked to pick one of several prizes.
## result
The reels have stopped, and the message announces a win or that there was none.
""")
_IN_3D = ("blank-webgl", "lost-context", "stuck-mode", "no-3d")
# The rest break nothing that a screenshot shows, or nothing that the oracle's prose asks for.
VISIBLE = {"install-prompt", "ghost-cover", "dock-off-screen", "bad-label", *_IN_3D}


def environment(relay: Relay) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in KEY_VARIABLES}
    path = os.pathsep.join([sysconfig.get_path("scripts"), env.get("PATH", "")])
    return env | {
        "ANTHROPIC_API_KEY": "relayed",
        "ANTHROPIC_BASE_URL": relay.base_url,
        "PATH": path,
    }


def nightloop(relay: Relay, *arguments: object) -> int:
    command = [sys.executable, "-m", "loop", *map(str, arguments)]
    return subprocess.run(command, env=environment(relay)).returncode


def demo(relay: Relay, work: Path, flags: Sequence[str]) -> int:
    """The same WORK resumes the night."""
    program = write_demo(work, None) / "program.md"
    if "\ncoder:" not in (text := program.read_text()):
        settings = f"\ncoder: {json.dumps(MODEL)}\nvision: local\n---\n"
        program.write_text(text.replace("\n---\n", settings, 1))
    return nightloop(relay, "run", work, *flags)


def slot_frames(browser: Browser, number: int) -> Iterator[tuple[str, bytes]]:
    """Of one layout, each with the game's own name for its screen."""
    layout = make_layout(number)
    seed = next(s for s in count(100 * number) if deal(s, 1).prizes and not deal(s, 0).prizes)
    with make_server(layout=number) as server, browser.new_context() as context:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = context.new_page()

        def reveal_the_game(route: Route) -> None:
            source = route.fetch().text().replace("const game = ", "const game = window.game = ")
            route.fulfill(body=source, content_type="text/javascript")

        def consent(step: str) -> None:
            if layout.markup.banner_step == step:
                page.get_by_text(layout.site_words.accept, exact=True).click()

        page.route("**/main.js*", reveal_the_game)
        page.goto(f"http://127.0.0.1:{server.server_port}/?seed={seed}")
        page.fill(f"[name={layout.markup.user_field}]", os.environ.get("GAME_USER") or "player")
        page.fill("[type=password]", os.environ.get("GAME_PASSWORD") or "practice-only")
        consent("login")
        page.click(".submit .button")
        consent("lobby")
        tile = page.locator(".tile", has_text=layout.theme.title)
        (tile if layout.markup.tile_control == "card" else tile.locator(".button")).click()
        consent("play")
        canvas = page.frame_locator("iframe").locator("canvas")

        def screen() -> str:
            return str(canvas.evaluate("() => window.game?.screen"))

        def press(box: Box) -> None:
            scale = canvas.evaluate("canvas => canvas.clientHeight") / layout.stage.height
            canvas.click(position={"x": box.x * scale, "y": box.y * scale}, delay=100)

        def reach(wanted: str, by: Box | None = None) -> Iterator[tuple[str, bytes]]:
            if by:
                press(by)
            for _ in range(300):
                if screen() == wanted:
                    page.wait_for_timeout(300)
                    frame = canvas.screenshot(type="jpeg", quality=85)
                    if screen() == wanted:  # else it changed while the picture was taken
                        yield wanted, frame
                    return
                page.wait_for_timeout(100)
            raise TimeoutError(f"layout {number} never showed {wanted}")

        boxes = layout.stage.boxes
        yield from reach("intro")
        press(boxes["start"])  # the first press only brings focus
        yield from reach("ready", boxes["start"])
        yield from reach("paytable", boxes["info"])
        [*reach("ready", boxes["info"])]
        yield from reach("spinning", boxes["spin"])
        yield from reach("result")
        yield from reach("bonus", boxes["spin"])
        yield from reach("result", layout.stage.picks[0])
        server.shutdown()


def vision(relay: Relay, work: Path, layouts: int) -> int:
    with sync_playwright() as playwright, launch(playwright) as browser:
        shots = [shot for number in range(layouts) for shot in slot_frames(browser, number)]
    random.Random(0).shuffle(shots)
    work.mkdir(parents=True, exist_ok=True)
    ledger, env = Ledger(work / "ledger.jsonl", None), environment(relay)
    with closing(open_model(Backend.model_validate(MODEL), "vision", ledger, env)) as model:
        reader = ModelVision(model)
        with ThreadPoolExecutor(len(shots)) as pool:
            answers = list(pool.map(lambda shot: reader.state(shot[1], PROMPT), shots))
    truths = [screen if screen in PROMPT.names else UNKNOWN for screen, _ in shots]
    for n, (truth, answer, (_, frame)) in enumerate(zip(truths, answers, shots, strict=True)):
        (work / f"{n:02}-{truth}-called-{answer}.jpg").write_bytes(frame)
    pairs = Counter(zip(truths, answers, strict=True))
    for (truth, answer), times in sorted(pairs.items()):
        print(f"{truth:10} called {answer:10} {times}")
    right = sum(pairs[truth, truth] for truth in {*truths})
    print(f"{right} of {len(shots)} frames were named rightly, from {layouts} layouts.")
    return right < len(shots)


def review(relay: Relay, work: Path, only: Sequence[str]) -> int:
    """Each fault in a game of its own, among healthy games. No name gives the answer away."""
    cases = [(fault, "3d" if fault in _IN_3D else "2d") for fault in FAULTS]
    cases += [("healthy", mode) for mode in ("2d", "3d", "2d", "3d", "2d")]
    numbered = list(enumerate(cases, 1))  # five numbers in a row have the five harmless quirks
    numbered = [(n, case) for n, case in numbered if not only or case[0] in only]
    random.Random(0).shuffle(numbered)
    _, front, prose = (ROOT / "sandbox" / "PLAYTEST.md").read_text().split("---\n")
    settings: dict[str, Any] = yaml.safe_load(front) | {"vision": MODEL, "games": []}
    faults = {}
    for place, (n, (fault, mode)) in enumerate(numbered, 1):
        faults[name := f"game-{place}"] = fault
        settings["serve"] += f" --fault {fault}:{n}" * (fault != "healthy")
        url = f"http://127.0.0.1:{{port}}/arcade/{n}?mode={{mode}}"
        modes = [{"name": mode, "webgl": mode == "3d"}]
        settings["games"].append({"name": name, "url": url, "modes": modes})
    work.mkdir(parents=True, exist_ok=True)
    (work / "PLAYTEST.md").write_text(f"---\n{yaml.safe_dump(settings)}---\n{prose}")
    nightloop(relay, "playtest", "review", work, "--out", work / "out", "--workers", 1)
    visits = json.loads((work / "out" / "results.json").read_text())["visits"]
    kinds: dict[str, list[str]] = {"visible faults": [], "other faults": [], "healthy games": []}
    for visit in sorted(visits, key=lambda visit: faults[visit["game"]]):
        fault = faults[visit["game"]]
        kind = "visible faults" if fault in VISIBLE else "other faults"
        kinds["healthy games" if fault == "healthy" else kind].append(visit["verdict"])
        print(f"{fault:16} {visit['verdict']:11} {visit['seen']}")
    for kind, verdicts in kinds.items():
        print(f"The model failed {verdicts.count('fail')} of {len(verdicts)} {kind}.")
    return bool({*kinds["visible faults"]} - {"fail"} or {*kinds["healthy games"]} - {"pass"})


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("exercise", choices=("demo", "vision", "review"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--layouts", type=int, default=6)
    parser.add_argument("--only", action="append", choices=(*FAULTS, "healthy"), default=[])
    given, flags = parser.parse_known_args()
    if flags and given.exercise != "demo":
        parser.error(f"unrecognized arguments: {' '.join(flags)}")
    with Relay(given.folder) as relay:
        print(f"Have the model follow {relay.folder / 'README.md'}", flush=True)
        if given.exercise == "demo":
            status = demo(relay, given.work, flags)
        elif given.exercise == "vision":
            status = vision(relay, given.work, given.layouts)
        else:
            status = review(relay, given.work, given.only)
    print(relay.summary())
    return status


if __name__ == "__main__":
    sys.exit(main())
