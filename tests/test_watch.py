"""`play --watch`: the real command, its page in Chromium, and a Jev whose answers are held back."""

import json
import os
import queue
import random
import re
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from games import coins, traced
from playwright.sync_api import expect
from providers import FakeProvider, HttpError
from studies import NIGHTLOOP, nightloop, nightloop_json, wait_until, write

from loop.errors import BadInput
from loop.players.results import GameResult
from loop.players.trace import Tick, Trace
from loop.players.values import Decision
from loop.players.watch.controller import COMMAND, Controller, DecisionThread, PendingAnswer
from loop.players.watch.server import serving

PATIENCE = 120  # seconds, for a machine that is busy
IS_STYLED = "nav => getComputedStyle(nav).position === 'sticky'"
REQUEST_USD = 100 * 0.042 / 1e6


def shows(page, selector, text):
    pattern = re.compile(re.escape(text) if isinstance(text, str) else f"^{text}$")
    expect(page.locator(selector)).to_have_text(pattern, timeout=PATIENCE * 1000)


def press(page, name):
    page.click(f"[data-do={name}]")


def number(page, selector):
    return int(page.inner_text(selector))


@dataclass
class Request:
    options: list[str]
    reply: queue.Queue = field(default_factory=queue.Queue)

    def answer(self, choice):
        rest = 0.25 / (len(self.options) - 1)
        shares = {name: 0.75 if name == choice else rest for name in self.options}
        self.reply.put(json.dumps({"choice": choice, "probabilities": shares, "confidence": 0.6}))


class HeldJev(FakeProvider):
    """Each request waits until the test answers it."""

    def __init__(self):
        super().__init__("jev", self._hold)
        self._waiting = queue.Queue()

    def next(self):
        return self._waiting.get(timeout=PATIENCE)

    def _hold(self, seen):
        self._waiting.put(request := Request(list(seen.body["questions"]["move"]["criteria"])))
        while not self._closing.is_set():
            try:
                return request.reply.get(timeout=0.1)
            except queue.Empty:
                continue
        return HttpError(503)


@dataclass
class Command:
    process: subprocess.Popen
    url: str
    said: str = ""

    def result(self):
        out, self.said = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, self.said
        return json.loads(out)


@contextmanager
def watching(folder, game, *flags, jev=None):
    if jev:
        flags += ("--player", "jev", "--base-url", jev.base_url, "--ledger", "ledger.jsonl")
    with subprocess.Popen(
        [*NIGHTLOOP, "play", game, "--watch", "--json", *map(str, flags)],
        cwd=folder,
        env=os.environ | {"TYPESAFE_API_KEY": "dummy-key-for-tests"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            said = []
            while line := process.stderr.readline():
                if line.startswith("Watch at "):
                    break
                said.append(line)
            assert line, "".join(said)
            yield Command(process, line.split()[-1])
        finally:
            process.terminate()


@contextmanager
def opened(browser, url):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        shows(page, "#title", "played by")
        yield page
    assert errors == []


def ticks_of(game):
    return traced(game)["ticks"]


@pytest.fixture(scope="module")
def table(browser, tmp_path_factory):
    """One command and one page serve all the races, since starting them is most of the cost."""
    with (
        HeldJev() as jev,
        watching(tmp_path_factory.mktemp("watch"), "2048", jev=jev) as command,
        opened(browser, command.url) as page,
    ):
        yield page, jev


@pytest.fixture
def race(table):
    page, _ = table
    before = page.evaluate("shown.position.split('-')[0]")  # which numbers the game
    page.click("form button")
    wait_until(lambda: page.evaluate("shown.position.split('-')[0]") != before)
    shows(page, "#status", "Started again.")
    shows(page, "#ticks", 0)
    allow(page)
    return table


def allow(page):
    if page.is_visible("[data-do=consent]"):
        press(page, "consent")
    shows(page, "#consent-words", "is sent to")


def hide_a_tab(page):
    """Playwright keeps its own pages visible, so this is a tab that it does not drive."""
    devtools = page.context.browser.new_browser_cdp_session()
    tab = devtools.send("Target.createTarget", {"url": page.url, "newWindow": True})
    wait_until(
        lambda: "played" in devtools.send("Target.getTargetInfo", tab)["targetInfo"]["title"]
    )
    window = devtools.send("Browser.getWindowForTarget", tab)["windowId"]
    bounds = {"windowId": window, "bounds": {"windowState": "minimized"}}
    devtools.send("Browser.setWindowBounds", bounds)


# What the person does, what the page then says, and how many ticks that makes.
INTERRUPTIONS = {
    "a picked option": (lambda page: page.click("#options button"), "You have the controls", 1),
    "a key": (lambda page: page.keyboard.press("ArrowUp"), "You have the controls", 1),
    "pause": (lambda page: press(page, "pause"), "Paused.", 0),
    "reset": (lambda page: page.click("form button"), "Started again", 0),
    "a hidden tab": (hide_a_tab, "the tab was hidden", 0),
    "withdrawn consent": (lambda page: press(page, "withdraw"), "Consent is withdrawn", 0),
    "a reload": (lambda page: page.reload(), "closed or reloaded", 0),
}


@pytest.mark.parametrize(
    "name", [*list(INTERRUPTIONS)[:-1], pytest.param("a reload", marks=pytest.mark.slow)]
)
def test_a_late_answer_is_dropped_even_when_another_is_awaited(race, name):
    (page, jev), (interrupt, words, ticks) = race, INTERRUPTIONS[name]
    dropped, asked = number(page, "#dropped"), len(jev.requests)
    press(page, "autoplay")
    late = jev.next()
    interrupt(page)
    shows(page, "#status", words)
    if name != "a reload":  # which also hides the page, and either can be the one to cancel
        shows(page, "#status", "The pending decision is cancelled.")
    shows(page, "#ticks", ticks)
    allow(page)
    press(page, "step")
    wanted = jev.next()
    # Legal on this board too, so that nothing but the cancelling stands in its way.
    late.answer(choice := next(each for each in late.options if each in wanted.options))
    shows(page, "#dropped", dropped + 1)
    shows(page, "#status", "is deciding")
    assert number(page, "#ticks") == ticks
    wanted.answer(other := next(each for each in wanted.options if each != choice))
    shows(page, "#verdict", f"chose {other}.")
    assert (number(page, "#ticks"), number(page, "#by-person")) == (ticks + 1, ticks)
    assert len(jev.requests) == asked + 2


def test_the_panel_shows_the_options_and_how_the_choice_was_weighed(race):
    page, jev = race
    press(page, "step")
    request = jev.next()
    assert page.locator("#options button").all_inner_texts() == request.options
    shows(page, "#options tr >> nth=0", "merge score")
    before = page.get_attribute("#game", "src")
    request.answer(choice := request.options[-1])
    shows(page, "#probabilities .chosen", f"{choice}75%")
    assert page.locator("#probabilities tr").count() == len(request.options)
    assert "this move's choice, not a chance of winning" in page.inner_text("#weighed")
    assert re.fullmatch(r"Confidence 60% · latency \d+ ms", page.inner_text("#measures"))
    assert page.get_attribute("#game", "src") != before
    shows(page, "#status", "Ready.")


def test_nothing_is_sent_without_consent_and_no_retry_follows_its_withdrawal(race):
    page, jev = race
    dropped, asked = number(page, "#dropped"), len(jev.requests)
    press(page, "step")
    request = jev.next()
    press(page, "withdraw")
    shows(page, "#status", "Consent is withdrawn")
    request.reply.put(HttpError(503))
    shows(page, "#dropped", dropped + 1)
    assert page.is_disabled("[data-do=step]") and page.is_disabled("[data-do=autoplay]")
    page.evaluate("send({ do: 'autoplay' })")  # a click that was already on its way
    shows(page, "#status", "Nothing is sent without your consent")
    page.keyboard.press("ArrowUp")
    shows(page, "#verdict", "You played up.")
    assert len(jev.requests) == asked + 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (json.dumps({"choice": "<b>jump</b>"}), "'<b>jump</b>' was not offered"),
        (HttpError(402), "out of credit"),
    ],
)
def test_an_invalid_answer_or_a_fault_pauses_autoplay_until_it_is_asked_again(race, reply, words):
    page, jev = race
    press(page, "autoplay")
    jev.next().reply.put(reply)
    shows(page, "#status", words)
    assert number(page, "#ticks") == number(page, "#substituted") == 0
    press(page, "step")
    (request := jev.next()).answer(request.options[0])
    shows(page, "#ticks", 1)


def test_a_pick_from_an_earlier_board_is_not_played(race):
    page, _ = race
    pick = page.evaluate("({ do: 'pick', option: 'down', position: shown.position })")
    page.keyboard.press("ArrowUp")
    shows(page, "#ticks", 1)
    assert "down" in page.locator("#options button").all_inner_texts()
    page.evaluate("send", pick)
    shows(page, "#status", "your move was not played")
    assert number(page, "#ticks") == 1


def test_the_running_seed_is_shown_and_no_game_key_changes_the_box(race):
    page, _ = race
    page.fill("[name=seed]", "7")
    page.keyboard.press("ArrowUp")
    shows(page, "#by-person", 1)
    assert (number(page, "#seed"), page.input_value("[name=seed]")) == (1, "7")
    page.press("[name=seed]", "Enter")
    shows(page, "#seed", 7)
    page.keyboard.press("5")
    assert page.input_value("[name=seed]") == "7"
    page.fill("[name=seed]", "1")  # for the next test


@pytest.mark.parametrize("size", [(390, 664), (320, 568), (667, 331)], ids=str)
def test_on_a_phone_the_board_and_its_buttons_fit_one_screen(race, size):
    (page, _), (width, height), before = race, size, race[0].viewport_size
    page.set_viewport_size({"width": width, "height": height})
    try:
        page.evaluate("scrollTo(0, 0)")
        page.click("#pad button")
        shows(page, "#by-person", 1)
        assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, width]
        for part in page.locator("#game, input, button:not(#options *):visible").all():
            box = part.bounding_box()
            assert box["x"] + box["width"] <= width and box["y"] + box["height"] <= height, part
        assert page.locator("#game").bounding_box()["height"] > height / 4
    finally:
        page.set_viewport_size(before)


def replayed(page, name):
    with page.context.expect_page() as opening:
        page.click(f"#replays >> text={name}")
    with opening.value as replay:
        shows(replay, "#summary", "Score")
        assert replay.is_visible("canvas") and replay.locator("nav").evaluate(IS_STYLED)
        return replay.inner_text("header")


def test_a_persons_moves_and_death_are_their_own_and_each_replay_is_linked(browser, tmp_path):
    with watching(tmp_path, "cave") as command, opened(browser, command.url) as page:
        press(page, "step")
        shows(page, "#ticks", 1)
        page.click("#game")
        shows(page, "#status", "The game has ended")
        page.fill("[name=seed]", "2")
        page.click("form button")
        shows(page, "#seed", 2)
        assert "It ended: hit rock" in replayed(page, "seed-1.html")
        page.evaluate("['Space', 'Space'].forEach(key => send({ do: 'key', key }))")
        page.evaluate("send({ do: 'pause' })")
        shows(page, "#by-person", 2)
        press(page, "end")
        result = command.result()
        assert "A person made 2 moves" in replayed(page, "seed-2.html")
    died, left = result["games"]
    assert (died["by_person"], died["decisions"], died["stuck"]) == (1, 0, False)
    assert (died["ended_by_person"], result["deaths"], result["by_person"]) == (True, 0, 3)
    said = command.said
    assert "2 moves by a person (unfinished)" in said and "in a person's hands" in said
    assert "a person on cave" in said and "and 3 moves by a person" in said
    assert "1 death" not in said
    assert left["replay"] in said and died["replay"] in said


@pytest.mark.parametrize(("handed_back", "death"), [(4500, None), (2000, "seen")])
def test_a_death_is_the_bots_once_it_has_had_time_to_act(handed_back, death, tmp_path):
    moves = [{"ms": 0, "choice": "key Space", "by": "person"}, {"ms": 5000}]
    trace = Trace(game="cave", kind="frames", url="", player="bot", seed=1, finished=True)
    trace.ticks = [Tick(state=None, score=0, **move) for move in moves]
    trace.notes = {"death": "seen", "by_hand_until": handed_back}
    assert GameResult.of(trace, tmp_path, tmp_path).death == death


def command(controller, do, **more):
    controller.command(COMMAND.validate_python({"do": do, **more}))


@pytest.mark.parametrize("seed", range(5))
def test_in_any_order_of_events_only_a_wanted_answer_reaches_the_game(seed):
    chance, controller = random.Random(seed), Controller(3, needs_consent=True, is_live=False)
    more = {"key": {"key": "a"}, "reset": {"seed": 1}}
    stops = ["pause", "hidden", "withdraw", "key", "reset"]
    has_consent, allowed, wanted, under_way, played = False, 0, None, [], 0
    with controller.watched():
        for event in chance.choices([*stops, *["consent", "autoplay", *["work"] * 6] * 3], k=3000):
            if event != "work":
                command(controller, event, **more.get(event, {}))
                has_consent = event == "consent" or (has_consent and event != "withdraw")
                if event in stops:
                    assert not wanted or wanted.cancel.is_set()
                    allowed, wanted = 0, None
                elif event == "autoplay" and has_consent and not (allowed or wanted):
                    allowed = 3
            elif under_way and chance.random() < 0.4:
                controller.answer(under_way.pop(chance.randrange(len(under_way))), Decision("a"), 0)
            elif isinstance(work := controller.next(0), PendingAnswer):
                assert work is wanted
                wanted, played = None, played + 1
            elif work is True:
                assert has_consent and allowed and not wanted
                under_way.append(wanted := controller.begin())
                allowed -= 1
    assert played > 20 and controller.view(-1, 0).panel["dropped"] > 20


def test_a_file_that_never_answers_is_timed_out_and_not_run_twice_at_once(monkeypatch):
    class Hanging:
        provider, calls, freed = "", 0, threading.Event()

        def choose(self, *_):
            self.calls += 1
            self.freed.wait()

    monkeypatch.setattr("loop.players.watch.controller._SECONDS", 0.01)
    controller, player = Controller(1, needs_consent=False, is_live=False), Hanging()
    asking = DecisionThread(controller)
    with controller.watched():
        for _ in range(2):
            command(controller, "step")
            asking.ask(controller.begin(), player, None)
            assert "no answer in" in str(controller.next(PATIENCE).outcome)
    assert wait_until(lambda: player.calls) == 1
    player.freed.set()


def test_only_the_page_at_the_printed_address_gives_orders():
    controller = Controller(1, needs_consent=False, is_live=False)
    with serving(controller, 0) as url:
        address = urlsplit(url)

        def post(path=f"{address.path}order", body='{"do": "end"}', **headers):
            connection = HTTPConnection(address.hostname, address.port)
            connection.request("POST", path, body, headers)
            with connection.getresponse() as reply:
                return reply.status

        refused = post("/order"), post(Origin="http://a.invalid"), post(Host="a.invalid")
        assert refused == (403, 403, 403)
        bodies = "", "end", '{"do": "fly"}', '{"do": "reset", "seed": -1}', '{"do": "tap", "x": 2}'
        assert {post(body=body) for body in bodies} == {400}
        assert controller.next(0) is False
        assert post(Host="localhost:9", Origin="http://localhost:9") == 200  # through a tunnel
        assert controller.next(0).do == "end"


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(BadInput, match=f"--port {port}"),
            serving(Controller(1, False, False), port),
        ):
            pass


@pytest.mark.slow
def test_the_record_says_who_moved_and_holds_every_charge(browser, tmp_path):
    with (
        HeldJev() as jev,
        watching(tmp_path, "2048", "--on-invalid", "baseline", "--ticks", 3, jev=jev) as command,
        opened(browser, command.url) as page,
    ):
        assert page.is_disabled("[data-do=step]") and "127.0.0.1" in page.inner_text("#consent")
        allow(page)
        press(page, "autoplay")
        (first := jev.next()).answer(first.options[0])
        jev.next().answer("jump")
        late = jev.next()
        shows(page, "#verdict", "The baseline played")
        shows(page, "#substituted", 1)
        page.click("#options button")
        shows(page, "#status", "The game has ended")
        late.answer(late.options[0])
        shows(page, "#status", "Its replay is")
        page.click("form button")
        shows(page, "#ticks", 0)
        press(page, "step")
        jev.next()
        command.process.send_signal(signal.SIGTERM)
        shows(page, "#status", "Nightloop has ended")
        result = command.result()
    whole, cut_off = result["games"]
    assert [tick.get("by") for tick in ticks_of(whole)[:3]] == [None, "baseline", "person"]
    assert (result["decisions"], result["substitutions"], result["by_person"]) == (1, 1, 1)
    assert whole["usd"] == pytest.approx(3 * REQUEST_USD)
    assert cut_off["usd"] > REQUEST_USD and not cut_off["finished"]
    lines = map(json.loads, (tmp_path / "ledger.jsonl").read_text().splitlines())
    assert result["usd"] == pytest.approx(sum(n["usd"] for n in lines if n["event"] == "settle"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "bound", "cap"),
    [
        ("snake", "100 moves", ("--ticks", 100)),
        ("2048", "100 moves", ("--ticks", 100)),
        ("blocks", "50 pieces", ("--ticks", 50)),
        ("cave", "1,250 frames", ("--seconds", 20)),
    ],
)
def test_autoplay_stops_at_its_bound_on_the_game_that_nobody_watched(
    browser, tmp_path, game, bound, cap
):
    with watching(tmp_path, game) as command, opened(browser, command.url) as page:
        shows(page, "[data-do=autoplay]", bound)
        press(page, "autoplay")
        shows(page, "#status", "Autoplay has reached its limit")
        press(page, "end")
        [watched] = command.result()["games"]
    [alone] = nightloop_json(tmp_path, "play", game, *cap)["games"]
    assert f"{watched['ticks']:,}" == bound.split()[0]
    assert [t["state"] for t in ticks_of(watched)] == [t["state"] for t in ticks_of(alone)]


@pytest.mark.slow
def test_a_person_can_aim_a_piece_and_leave_the_rest_to_the_player(browser, tmp_path):
    with watching(tmp_path, "blocks") as command, opened(browser, command.url) as page:
        page.click("#game")
        for key in "x", "ArrowLeft", "ArrowLeft":  # the first does nothing
            page.keyboard.press(key)
        shows(page, "#by-person", 2)
        press(page, "step")
        shows(page, "#verdict", "baseline chose")
        page.click("#game")
        page.keyboard.press("Space")
        shows(page, "#verdict", "You played turn0")
        press(page, "end")
        [game] = command.result()["games"]
    ticks = ticks_of(game)
    assert [tick["choice"] for tick in ticks[:2]] == ["key ArrowLeft"] * 2
    assert (game["ticks"], "".join(ticks[-1]["state"]["board"]).count(".")) == (4, 192)


@pytest.mark.slow
def test_a_click_that_the_state_does_not_show_renews_the_options(browser, tmp_path):
    options = "options: () => [{ id: `take${worth}`, input: [{ key: '1' }] }],"
    coins(tmp_path, "onclick = () => (worth = 5);", options)
    with (
        watching(tmp_path, ".", "--player", "random") as command,
        opened(browser, command.url) as page,
    ):
        page.dblclick("#game")
        shows(page, "#options", "take5")
        press(page, "step")
        shows(page, "#score", 5)
        press(page, "end")
        [game] = command.result()["games"]
    assert [tick.get("by") for tick in ticks_of(game)] == ["person", None, None]


@pytest.mark.slow
def test_a_tap_takes_a_frames_game_from_the_bot(browser, tmp_path):
    with watching(tmp_path, "cave") as command, opened(browser, command.url) as page:
        press(page, "step")
        shows(page, "#ticks", 1)
        page.click("#game")
        shows(page, "#status", "The game has ended")
        press(page, "end")
        [game] = command.result()["games"]
    assert (game["by_person"], game["decisions"], game["stuck"]) == (1, 0, False)
    write(tmp_path, {"idle.js": "function bot() { return () => false; }"})
    [untouched] = nightloop_json(tmp_path, "play", "cave", "--player", "idle.js")["games"]
    assert ticks_of(game)[9]["state"] != ticks_of(untouched)[9]["state"]


@pytest.mark.slow
def test_reset_reads_a_players_file_again_and_a_hung_one_holds_nothing_up(browser, tmp_path):
    hang = "import time\ndef choose(o):\n    open('hung', 'w').close()\n    time.sleep(999)\n"
    write(tmp_path, {"mine.py": hang})
    with (
        watching(tmp_path, "2048", "--player", "mine.py") as command,
        opened(browser, command.url) as page,
    ):
        assert page.is_hidden("#consent")
        press(page, "step")
        wait_until((tmp_path / "hung").exists)
        write(tmp_path, {"mine.py": "def choose("})
        page.click("form button")
        shows(page, "#status", "Not reset. mine.py:1")
        write(tmp_path, {"mine.py": "def choose(o):\n    return o.options[0]\n"})
        page.fill("[name=seed]", "7")
        page.click("form button")
        press(page, "step")
        shows(page, "#ticks", 1)
        press(page, "end")
        [game] = command.result()["games"]
    assert (game["seed"], game["decisions"]) == (7, 1)


@pytest.mark.slow
def test_watching_takes_one_game(tmp_path):
    ran = nightloop(tmp_path, "play", "snake", "--watch", "--games", 2, status=2)
    assert "Remove --games" in ran.stderr
