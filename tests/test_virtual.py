"""The virtual clock in a real browser, and a night's check that it agrees with the real one."""

import json
import re
import time

import pytest
from staging import staging_study
from studies import game_test, git, nightloop, page_study, scripted_coder, write

from loop.browser.virtual_clock import VirtualClock, install
from loop.kit import pixels
from loop.kit.canvas import prepare
from loop.kit.game import Game
from loop.notebook.reading import read_run
from loop.records import Request
from loop.study.program import load_study

ROUND = "before = game.look()", "game.press(0.1, 0.1)"
ENDED = "assert game.changed(before, share=0.5)"


def stepped(ready, *lines, seed=1):
    test = "import time\n" + game_test(*lines)
    return ready.task.attempt(Request({"test_game.py": test.encode()}, seed, fast=True))


def go(query):
    return f'page.goto(page.url + "?{query}")'


@pytest.fixture
def ready(tmp_path, site, ready_task_of):
    return ready_task_of(
        staging_study(tmp_path, f"{site.url}/timed.html", browser={"timeout": 400})
    )


@pytest.mark.slow
def test_minutes_of_a_game_are_stepped_and_the_time_limit_counts_them(ready):
    for by, pause in (("timer", "game.wait"), ("date", "page.wait_for_timeout")):
        early = f"{pause}(29_000)", "assert not game.changed(before)"
        outcome = stepped(ready, go(f"ms=30000&by={by}"), *ROUND, *early, "time.sleep(300)", ENDED)
        assert (outcome.status, round(outcome.seconds, -1)) == ("pass", 330), outcome.error
    assert stepped(ready, go("by=loop"), *ROUND, ENDED).status == "pass"
    assert stepped(ready, go("by=messages"), *ROUND, "game.wait(1000)", ENDED).status == "pass"
    assert "did not end within 400 s" in stepped(ready, *ROUND, "time.sleep(401)").error


def test_a_seed_repeats_every_frame_and_every_random_number(ready):
    lines = *ROUND, "game.wait(1500)", 'raise ValueError(page.locator("#out").inner_text())'
    first, again, other = (stepped(ready, *lines, seed=seed).error.split() for seed in (1, 1, 2))
    assert first == again and first[:3] == other[:3] and first[3] != other[3]


def test_a_reply_comes_at_the_same_time_and_frame_however_busy_the_machine_is(browser, site):
    site.pages.update({"/reply": "", "/stall": ""})
    site.delays.update({"/reply": 0.05, "/stall": 0.2})
    with browser.new_context() as context:
        install(context, 1, skip_draws=False)
        clock = VirtualClock(page := context.new_page())

        def heard(query):
            page.goto(f"{site.url}/replies.html?{query}")
            clock.wait(200)
            return page.evaluate("heard")

        (reply,) = heard("")
        assert heard("stalls") == [reply]
        assert heard("files=3") == [reply] * 3 and page.evaluate("mostOpen") == 3


def test_time_flows_while_the_test_waits_for_html(ready):
    lines = 'page.get_by_text("Start").click()', *ROUND, 'page.get_by_text("over").wait_for()'
    assert stepped(ready, *lines, ENDED).status == "pass"


@pytest.mark.slow
def test_a_reply_is_awaited_and_one_that_never_comes_stops_nothing(ready, site):
    site.pages["/slow"], site.delays["/slow"] = "", 1
    assert stepped(ready, go("by=reply"), *ROUND, "game.wait(50)", ENDED).status == "pass"
    site.delays["/slow"] = 3  # longer than the clock stops for
    assert stepped(ready, go("by=reply"), *ROUND, "game.wait(3000)", ENDED).status == "pass"
    site.delays["/slow"] = 0.2
    assert stepped(ready, go("by=polls"), *ROUND, "game.wait(1200)", ENDED).status == "pass"
    site.delays["/slow"] = 600
    assert stepped(ready, go("by=poll"), *ROUND, "game.wait(1200)", ENDED).status == "pass"


@pytest.mark.slow
def test_a_game_whose_last_draw_was_skipped_is_played_again_in_full(ready):
    outcome = stepped(ready, go("gl=playing"), *ROUND, "game.wait(2000)", ENDED)
    assert outcome.status == "pass", outcome.error


def test_webgl_is_drawn_only_for_a_look(browser, site):
    with browser.new_context() as context:
        count = """const owner = WebGLRenderingContext.prototype, clear = owner.clear;
            window.drawn = 0; owner.clear = function (bits) { drawn++; clear.call(this, bits) }"""
        context.add_init_script(count)
        install(context, 1, skip_draws=True)
        prepare(context)
        clock = VirtualClock(page := context.new_page())
        page.goto(f"{site.url}/timed.html?gl=always")
        (game := Game(page)).wait(200)
        page.mouse.click(50, 50)
        game.wait(5000)
        red, green, blue = pixels.grid(game.look())[40, 40]
        assert green > 240 > 20 > red + blue and not clock.is_lost
        assert page.evaluate("drawn") < 10 < 300 < page.evaluate("frames")
        assert abs(page.evaluate("Date.now()") / 1000 - time.time()) < 3700


def timed_study(folder, query, *lines, **settings):
    browser = {"url": f"http://127.0.0.1:{{port}}/timed.html?{query}", "clock": "virtual"}
    return page_study(folder, game_test(*lines), browser=browser, **settings)


def test_a_night_searches_on_the_virtual_clock_and_certifies_on_the_real_one(tmp_path):
    lines = *ROUND, "game.wait(400)", ENDED
    study = timed_study(tmp_path, "ms=100&seed={seed}", *lines, attempts=2, goal={"pass_rate": 0.1})
    ran = nightloop(study, "run", "--coder", "command:true", "--experiments", 0, "--json")
    history = read_run(load_study(study)).history
    (baseline,), (certificate,) = history.records, history.certificates
    assert all(o.virtual for o in (*baseline.outcomes, *baseline.controls)) and baseline.controls
    assert [(o.virtual, o.status) for o in baseline.checks] == [(False, "pass")]
    assert not any(o.virtual for o in (*certificate.outcomes, *certificate.controls))
    assert certificate.granted and certificate.controls
    assert json.loads(ran.stdout)["attempts"] == 5 + certificate.attempts
    assert "clock check" in nightloop(study, "show", 0).stdout


@pytest.mark.parametrize(
    ("by", "named"),
    [("css", "a CSS animation"), ("worker", "a worker")],
)
@pytest.mark.slow
def test_an_edit_that_only_the_virtual_clock_fails_is_kept_on_the_real_one(tmp_path, by, named):
    study = timed_study(tmp_path / "s", f"ms=1300&by={by}&seed={{seed}}", "game.look()")
    write(tmp_path, {"new.py": game_test(*ROUND, "game.wait(1700)", ENDED)})
    coder = scripted_coder(tmp_path / "coder", f"cp {tmp_path}/new.py test_game.py; echo Play")
    ran = nightloop(study, "run", "--coder", coder, "--experiments", 1, "--workers", 1)
    first, second, kept = read_run(load_study(study)).history.records
    assert named in second.clocks_differ and second.clocks_differ in ran.stdout
    assert "real clock" in git(study, "log", "nightloop/s")
    assert first.outcomes[0].virtual and (kept.verdict, kept.summary) == ("keep", "Play")
    assert [(o.status, o.virtual) for o in kept.outcomes] == [("pass", False)] and not kept.checks


@pytest.mark.slow
def test_the_check_leaves_room_for_a_baseline(tmp_path):
    lines = *ROUND, "game.wait(1700)", ENDED
    study = timed_study(tmp_path, "ms=1300&by=css&seed={seed}", *lines, limits={"attempts": 8})
    nightloop(study, "run", "--coder", "command:true", "--experiments", 0)
    history = read_run(load_study(study)).history
    assert len(history.records) == 1 and history.attempts <= 8


def test_a_test_that_always_fails_alike_is_measured_by_few_attempts(tmp_path):
    study = timed_study(tmp_path / "s", "seed={seed}", "assert not 'ever'")
    program = study / "program.md"
    program.write_text(re.sub(r"(?m)^(attempts|referee):.*\n", "", program.read_text()))
    write(tmp_path, {"new.py": game_test("game.wait(1)", "assert not 'ever'")})
    coder = scripted_coder(tmp_path / "coder", f"cp {tmp_path}/new.py test_game.py; echo Wait")
    nightloop(study, "run", "--coder", coder, "--experiments", 1, "--workers", 1)
    baseline, edit = read_run(load_study(study)).history.records
    assert (len(baseline.outcomes), len(edit.outcomes), edit.tied) == (4, 4, True)
