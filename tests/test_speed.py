"""What saves time and calls, held to what it must not change. Speed itself is in benchmarks/."""

import random
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright
from providers import FakeProvider
from studies import game_test, make_study, nightloop, page_study, slow_after
from test_model_coder import backend

from loop import api
from loop.browser import chromium
from loop.browser.gpu import draws_on_hardware
from loop.engine import proposals
from loop.kit import pixels
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import parse_prompt
from loop.models.endpoint import Endpoint
from loop.notebook.reading import read_run
from loop.records import Outcome
from loop.study.program import load_study
from loop.system.cpu import WorkerLimit, busy_seconds
from loop.tasks.browser.clock_check import difference
from loop.tasks.browser.vision_cache import VisionCache

MEANWHILE = "is being measured now"
PROMPT, OCR = parse_prompt("## a\n## b\n"), Ocr()


def screen(label="WIN 10", specks=(), size=14, colour="white", dialog=None):
    image = Image.new("RGB", (960, 540), "#135")
    draw = ImageDraw.Draw(image)
    for x, y in specks:
        draw.circle((x, y), 5, fill="#8bd")
    draw.text((100, 250), label, colour, ImageFont.load_default(size))
    if dialog:
        draw.rectangle(dialog, fill="#246")
    return pixels.jpeg(image)


def eyes(*answers):
    asked, left = [], list(answers or ["a"])

    def state(frame, prompt, earlier=None):
        asked.append(frame)
        return left.pop(0) if len(left) > 1 else left[0]

    return VisionCache(
        SimpleNamespace(name="a model", state=state, sees=lambda *_: asked.append(0)), OCR
    ), asked


def in_weather(**look):
    """A cache that has seen specks drift all round the label."""
    recall, asked = eyes()
    for y in (170, 190, 210, 320, 340):
        recall.state(screen(specks=[(x, y) for x in (30, 100, 170, 240)], **look), PROMPT)
    asked.clear()
    return recall, asked


def test_an_answer_is_reused_across_drifting_specks_but_not_for_a_first_one_or_another_prompt():
    recall, asked = in_weather()
    recall.state(screen(specks=[(50, 193), (60, 331)]), PROMPT)
    assert not asked
    recall.state(screen(specks=[(800, 400)]), PROMPT)
    recall.state(screen(), parse_prompt("## a\n## c\n"))
    recall.state(screen(), replace(PROMPT, frames={"a.jpg": b"new"}))
    recall.sees(screen(), "a win")
    recall.sees(screen(), "a win")
    assert len(asked) == 5


@pytest.mark.parametrize(
    "look", slow_after(1, [{}, {"size": 11}, {"size": 40}, {"colour": "#89a"}])
)
def test_no_answer_is_reused_across_a_changed_label_or_a_dialog(look):
    recall, asked = in_weather(**look)
    labels = "WIN 18", "WIN 70", "WIN 1", "WIN 100", "WON 10", "WIN 1.0", "WIN -10", ""
    frames = [screen(label, **look) for label in labels]
    frames += [
        screen(dialog=box, **look)
        for box in ((30, 180, 70, 200), (130, 180, 155, 205), (300, 100, 700, 400))
    ]
    for frame in frames:
        recall.state(frame, PROMPT)
    assert asked == frames


def test_a_model_is_asked_about_a_new_label_as_small_as_a_speck():
    recall, asked = in_weather(label="")
    recall.state(screen("", [(130, 257)]), PROMPT)
    recall.state(screen("GO"), PROMPT)
    assert asked == [screen("GO")]


def test_motion_that_the_prompt_watches_is_part_of_the_question():
    (recall, asked), prompt = eyes(), parse_prompt("## a\nMoving in [0, 0, 1, 1].\n")
    for earlier in (screen(), screen(), screen("WIN", size=300)):
        recall.state(screen(), prompt, earlier)
    assert len(asked) == 2


def test_a_models_mistake_does_not_last_and_a_steady_answer_is_seldom_asked_again():
    recall, asked = eyes("b", "a")
    assert [recall.state(screen(), PROMPT) for _ in range(8)] == [*"bbbbaaaa"]
    recall, asked = eyes()
    assert {recall.state(screen(), PROMPT) for _ in range(100)} == {"a"} and len(asked) == 4


@pytest.mark.parametrize(
    ("setting", "calls"), slow_after(1, [({}, 1), ({"vision_cache": False}, 3)])
)
def test_a_night_asks_once_about_a_still_screen_unless_told_not_to(tmp_path, setting, calls):
    test = game_test('assert [vision.state() for _ in "123"] == ["b"]')
    browser = {"url": "http://127.0.0.1:{port}/timed.html", **setting}
    with FakeProvider("anthropic", lambda seen: '{"state": "a"}') as server:
        vision = backend("anthropic", server) | {"headers": {"x-api-key": "dummy"}}
        page_study(tmp_path, test, "## a\n", browser, vision=vision)
        nightloop(tmp_path, "check", "--attempts", 1, status=1)
    assert len(server.requests) == calls


def compared(real, virtual, seeded=True, lost=False):
    """Each clock is a function from a seed to whether the attempt passes."""
    made = []

    def run(seeds, is_virtual, role=""):
        passes = virtual if is_virtual else real
        return [
            Outcome(seed, "pass" if passes(seed) else "fail", role=role, virtual=is_virtual)
            for seed in seeds
        ]

    def recheck(*how):
        made.extend(outcomes := run(*how))
        return outcomes

    known, seeds = run(range(10), True), None if seeded else count(100)
    words, attempts = difference(known, recheck, seeds, lost), len(made)
    if not words and seeded:  # what has been checked is not checked again
        assert not difference(known + made, recheck, seeds, lost) and len(made) == attempts
    return words, attempts


def test_clocks_that_agree_cost_one_attempt_an_ending():
    assert compared(lambda seed: seed % 3, lambda seed: seed % 3) == ("", 2)
    assert compared(lambda seed: seed % 3, lambda seed: seed % 3, lost=True) == ("", 1)


def test_clocks_differ_on_one_path_or_in_the_large():
    assert "seed 4 ends at" in compared(lambda seed: True, lambda seed: seed != 4)[0]
    assert "0/8 on the real clock and 10/10" in compared(lambda _: 0, lambda _: 1, False)[0]


@pytest.mark.parametrize("seeded", [True, False])
def test_a_flaky_test_is_seldom_taken_for_a_difference_of_clocks(seeded):
    luck = random.Random(1)
    flaky = [lambda seed: luck.random() < 0.7] * 2
    assert sum(bool(compared(*flaky, seeded)[0]) for _ in range(300)) < 15


@pytest.mark.parametrize(
    ("virtual", "each", "others", "settled"),
    [
        (False, 0.3, 0, 12),
        (False, 1.2, 0, 3),
        (False, 1.2, 2, 1),
        (True, 0.5, 0, 7),
        (True, 2, 0, 6),
    ],
)
def test_the_real_clock_is_left_room_and_the_virtual_one_fills_the_cores(
    virtual, each, others, settled
):
    """Of four cores, each attempt wants `each`, and other programs take `others`."""
    machine = SimpleNamespace(now=0, busy=0)
    worker_limit = WorkerLimit(lambda: machine.busy, lambda: machine.now, 4)
    worker_limit.most = 16
    worker_limit.restart(virtual)
    seen = []
    for _ in range(30):
        machine.now += 5
        machine.busy += 5 * min(1, (others + each * worker_limit.limits[virtual]) / 4)
        worker_limit.adjust(worker_limit.limits[virtual])
        seen.append(worker_limit.limits[virtual])
    assert set(seen[-10:]) == {settled}


def test_work_shows_in_the_load():
    before = busy_seconds()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.5: pass"])
    assert busy_seconds() > before


def test_on_a_plateau_the_next_edit_is_asked_for_meanwhile_and_dropped_after_a_keep(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(proposals, "_SLOW", 0)
    monkeypatch.setattr(proposals, "_PATIENCE", 1e4)
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    values, lock = [1, 2, 3, 4, 50, 6], threading.Lock()

    def respond(seen):
        with lock:  # the question that is asked ahead of a keep may arrive after the next one
            value = 99 if "\n+50" in seen.text and MEANWHILE in seen.text else values.pop(0)
        (tmp_path / f"asked-{value}").touch()
        edit = f'{{"path": "n", "old": "", "new": "{value}"}}'
        return f'{{"summary": "{value}", "edits": [{edit}]}}'

    # Experiment 4 cannot end until the fifth edit has been asked for.
    run = f"while [ $(cat n) = 4 -a ! -e {tmp_path}/asked-50 ]; do sleep 0.05; done"
    command = {"run": f"{run}; echo METRIC n=$(cat n)", "metric": "n", "direction": "higher"}
    with FakeProvider("anthropic", respond) as server:
        settings = {"edit": "n", "command": command, "coder": backend("anthropic", server)}
        study = make_study(tmp_path / "s", settings | {"attempts": 2}, {"n": "10"})
        summary = api.run(study, experiments=6)
    history = read_run(load_study(study)).history
    assert [r.summary for r in history.records[1:]] == ["1", "2", "3", "4", "50", "6"]
    early = [MEANWHILE in seen.text for seen in server.requests]
    assert early[:5] == [False] * 4 + [True] and sorted(early[5:]) == [False, True]
    assert history.usd == pytest.approx(summary.usd, abs=1e-5)


@pytest.mark.parametrize("command", ["--help", "log", "check"])
def test_reading_and_command_studies_load_no_sdk_browser_or_ocr(tmp_path, command):
    study = make_study(tmp_path, {"edit": "a", "command": {"run": "true"}}, {"a": ""})
    if command == "log":
        nightloop(study, "run", "--coder", "command:true", "--experiments", 0)
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "loop", command],
        cwd=study,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in ran.stderr.splitlines()}
    heavy = {"anthropic", "google", "openai", "playwright", "rapidocr", "onnxruntime", "scipy"}
    assert "typer" in loaded and not loaded & {*heavy, "numpy"}


@pytest.mark.parametrize("allowed", [True, False])
def test_a_gpu_is_tried_unless_refused_and_software_is_no_gpu(monkeypatch, allowed):
    tried, launch = [], chromium.launch

    def noting(*arguments, gpu=False, **options):
        tried.append(gpu)
        return launch(*arguments, gpu=gpu, **options)

    monkeypatch.setattr(chromium, "launch", noting)
    monkeypatch.setattr(chromium, "may_have_a_gpu", lambda: True)
    with sync_playwright() as driver, chromium.start_browser(driver, None, "", gpu=allowed) as used:
        is_real = draws_on_hardware(used)
    assert tried == [True] * allowed + [False] * (not is_real)


def test_a_read_for_words_skips_lone_signs_which_a_full_read_still_finds():
    image = Image.new("RGB", (960, 540), "navy")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(48)
    for place, text in {(80, 80): "7", (300, 400): "PRESS TO SPIN"}.items():
        draw.text(place, text, "white", font)
    ocr, frame = Ocr(), pixels.jpeg(image)
    assert [line.text.replace(" ", "") for line in ocr.read(frame, 6)] == ["PRESSTOSPIN"]
    assert ocr.read(frame)[0].text == "7"
    for says, letters in {"YOU WON": 6, "LEVEL 2": 1, "PLAN B": 1, "PRESS TO SPIN": 8}.items():
        assert parse_prompt(f'## a\nIt says "{says}".').shortest_text == letters
