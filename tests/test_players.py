"""Turn games in a real Chromium: the practice games' facts, adapters, players and replays."""

import json
import os
import random
import shutil
import signal
import sys
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from textwrap import indent

import psutil
import pytest
from games import choosing, coins, played, traced
from providers import KEY_VARIABLE, FakeProvider, in_turn
from studies import (
    PYTHON,
    ROOT,
    command_line,
    git,
    nightloop,
    nightloop_json,
    scripted_coder,
    start_nightloop,
    wait_until,
    write,
)
from typer.testing import CliRunner

from loop.cli import app
from loop.errors import BadInput, EnvironmentFailure
from loop.players.folder import open_folder, replay_page
from loop.players.manifest import capped, load_game
from loop.players.match import Match, Stale, validate
from loop.players.runtime import GameRuntime
from loop.players.selection import FilePlayer, choose_player
from loop.players.series import play_seed
from loop.players.session import Session
from loop.players.trace import read_trace
from loop.players.turns import Paused
from loop.players.values import Decision, InvalidAnswer, Observation, Option

slow = pytest.mark.slow
FORK = Observation({}, (Option("a"), Option("b")))
SERVED = {
    "url": "http://127.0.0.1:{port}/?seed={seed}",
    "serve": f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1",
}


@pytest.fixture
def staged(browser):
    with ExitStack() as stack:

        def runtime(name, ticks=None):
            game = capped(load_game(name), ticks, None)
            return stack.enter_context(closing(GameRuntime(game, game.url, game.url, browser)))

        yield runtime


def file_player(folder, source, seed=1, **options):
    write(folder, {"mine.py": source})
    return FilePlayer("mine", folder / "mine.py", seed, **options)


def baseline(runtime):
    return choose_player(runtime.game, "baseline").player(1)


def moves(trace):
    """The state before each move, the facts that were promised of it, and the tick after."""
    assert trace.length > 10
    for before, after in pairwise(trace.ticks):
        [facts] = (option.facts for option in before.options if option.id == before.choice)
        yield before, facts, after


def set_up(runtime, script):
    """The options of a position that a script has laid out."""
    with closing(Session(runtime)) as session:
        match = Match(session, 1, "test")
        session.evaluate(script)
        match.look_again()
        return {option.id: option.facts for option in match.observation.options}


def reachable(snake, size):
    found, edge = set(), [snake[0]]
    while edge:
        found.add(cell := edge.pop())
        edge += [near for near in beside(cell, size) if near not in found and near not in snake]
    return len(found)


def beside(cell, size):
    x, y = cell
    near = (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)
    return [(x, y) for x, y in near if 0 <= x < size and 0 <= y < size]


@pytest.mark.parametrize("ticks", [60, pytest.param(None, marks=slow)])
def test_snakes_facts_come_true(staged, ticks):
    runtime = staged("snake", ticks)
    trace = played(runtime, baseline(runtime))
    for before, facts, after in moves(trace):
        assert facts["fatal"] == bool(after.state["over"])
        if facts["fatal"]:
            assert all(option.facts["fatal"] for option in before.options)
            continue
        snake, size = [tuple(cell) for cell in after.state["snake"]], after.state["size"]
        (x, y), (food_x, food_y) = snake[0], before.state["food"]
        assert facts == {
            "fatal": False,
            "eats": after.score == before.score + 1,
            "food_distance": abs(x - food_x) + abs(y - food_y),
            "space": reachable(snake, size),
            "space_needed": len(snake) + 2,
            "escape_routes": len(set(beside(snake[0], size)) - set(snake[:-1])),
        }
    assert trace.score > 3 and (ticks or trace.end.startswith("hit"))


def test_snake_is_offered_a_fatal_move_only_when_there_is_no_other(staged):
    runtime = staged("snake")
    cornered = "game.snake = [[0,0], [1,0], [1,1], [0,1]"
    assert list(set_up(runtime, cornered + "]")) == ["down"]  # where its tail is leaving
    doomed = set_up(runtime, cornered + ", [0,2]]")
    assert [facts["fatal"] for facts in doomed.values()] == [True] * 3
    assert (runtime.game.settings.ticks, runtime.game.settings.stall) == (10_000, 2500)


def test_snakes_baseline_leaves_food_that_would_trap_it():
    def step(name, distance, space):
        facts = {"food_distance": distance, "space": space, "space_needed": 9, "escape_routes": 1}
        return Option(name, facts)

    player = choose_player(load_game("snake"), "baseline").player(1)
    for space, choice in (9, "near"), (8, "far"):
        options = step("far", 4, 50), step("near", 2, space)
        assert player.choose(Observation({}, options)).choice == choice


@pytest.mark.parametrize("ticks", [40, pytest.param(None, marks=slow)])
def test_2048s_facts_come_true(staged, ticks):
    for before, facts, after in moves(played(staged("2048", ticks))):
        promised, shown = (sum(each["board"], []) for each in (facts, after.state))  # noqa: RUF017
        changes = [pair for pair in zip(promised, shown, strict=True) if pair[0] != pair[1]]
        assert changes in ([(0, 2)], [(0, 4)])
        assert facts["empty_cells"] == promised.count(0)
        assert facts["merge_score"] == after.score - before.score
        assert all(option.facts["board"] != before.state["board"] for option in before.options)


def test_a_tile_merges_once_a_move_and_from_the_wall(staged):
    options = set_up(staged("2048"), "game.board = [[2,2,4,8], [2,2,2,0], [0,0,0,0], [0,0,0,0]]")
    assert options["left"]["board"][:2] == [[4, 4, 8, 0], [4, 2, 0, 0]]
    assert options["right"]["board"][:2] == [[0, 4, 4, 8], [0, 0, 2, 4]]
    assert options["left"]["merge_score"] == 8


@pytest.mark.parametrize("player", ["baseline", pytest.param("random", marks=slow)])
def test_blocks_facts_come_true(staged, player):
    runtime = staged("blocks", 28)
    trace = played(runtime, choose_player(runtime.game, player).player(1))
    for before, facts, after in moves(trace):
        board = after.state["board"]
        columns = ["".join(column).lstrip(".") for column in zip(*board, strict=True)]
        assert (len(columns), len(board)) == (10, 20)
        assert facts["heights"] == [len(column) for column in columns]
        assert facts["holes"] == "".join(columns).count(".")
        assert facts["cleared_lines"] == after.state["lines"] - before.state["lines"]
        if not facts["cleared_lines"]:
            changed = [y for y in range(20) if board[y] != before.state["board"][y]]
            assert facts["landing_row"] == 19 - changed[-1]
        if after.state["piece"]:
            assert after.state["piece"]["kind"] == before.state["next"]["kind"]
    kinds = [tick.state["piece"]["kind"] for tick in trace.ticks[:-1]]
    assert all(len(set(kinds[n : n + 7])) == 7 for n in range(0, len(kinds) - 6, 7))
    assert trace.score > 0 if player == "baseline" else trace.end == "topped out"


def test_blocks_offers_only_the_places_that_a_piece_can_reach(staged):
    runtime, square = staged("blocks"), "game.piece = Rules.enter('O')"
    assert len(set_up(runtime, "game.piece = Rules.enter('T')")) == 34
    walled = set_up(runtime, f"{square}; game.board = Array(20).fill('..I.......')")
    assert [facts["column"] for facts in walled.values()] == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    "name", ["2048", *(pytest.param(n, marks=slow) for n in ("snake", "blocks"))]
)
def test_a_seed_repeats_a_game(staged, name):
    runtime = staged(name, 12)
    first, again, other = (
        [(tick.state, tick.choice, tick.ms) for tick in played(runtime, seed=seed).ticks]
        for seed in (5, 5, 6)
    )
    assert first == again
    assert [state for state, *_ in first] != [state for state, *_ in other]


@pytest.mark.parametrize(
    ("decision", "why"),
    [
        (Decision("c"), "'c' was not offered"),
        (Decision(["a"]), "not offered"),
        (Decision("a", {"a": 0.5, "b": 0.1}), "add up to 0.6"),
        (Decision("a", {"a": 1.5, "b": -0.5}), "from 0 to 1"),
        (Decision("a", {"a": float("nan"), "b": 1}), "from 0 to 1"),
        (Decision("a", {"a": True, "b": False}), "from 0 to 1"),
        (Decision("a", {"a": 1}), "no probability for 'b'"),
        (Decision("a", {"a": 0.5, "b": 0.2, "c": 0.3}), "'c', which was not offered"),
        (Decision("a", {"a": 0, "b": 1}), "probability of 0"),
        (Decision("a", [1, 0]), "must map"),
        (Decision("a", confidence=80), "confidence is 80"),
    ],
)
def test_an_invalid_decision_says_why(decision, why):
    with pytest.raises(InvalidAnswer, match=why):
        validate(decision, FORK)


def test_probabilities_may_have_been_rounded():
    luck = random.Random(1)
    for count in range(1, 35):
        weights = {str(n): luck.random() ** 4 for n in range(count)}
        shares = {name: round(w / sum(weights.values()), 2) for name, w in weights.items()}
        options = tuple(map(Option, shares))
        validate(Decision(max(shares, key=shares.get), shares), Observation({}, options))


@pytest.mark.parametrize("inputs", ["[{ key: '1' }]", "[]"])
def test_a_move_is_not_played_on_a_board_that_has_changed(staged, tmp_path, inputs):
    adapter = f"options: () => [{{ id: 'one', input: {inputs} }}]"
    with closing(Session(staged(coins(tmp_path, adapter=adapter)))) as session:
        match = Match(session, 1, "test")
        session.evaluate("game.coins = 7")
        with pytest.raises(Stale):
            match.play(Decision("one", usd=0.25))
        assert session.evaluate("game.moves") == 0
    assert (match.trace.length, match.observation.score, match.trace.usd) == (0, 7, 0.25)


def test_an_invalid_answer_pauses_and_a_resume_goes_on_from_it(staged, tmp_path):
    runtime, kept = staged(coins(tmp_path)), []
    source = choosing("'three' if observation.state['moves'] == 1 else 'one'")
    write(tmp_path, {"mine.py": source})
    mine = str(tmp_path / "mine.py")
    with pytest.raises(Paused, match="on tick 1 of seed 4: 'three' was not offered"):
        play_seed(runtime, choose_player(runtime.game, mine), 4, tmp_path, kept.append)
    for _ in range(2):
        play_seed(
            runtime,
            choose_player(runtime.game, mine, on_invalid="baseline"),
            4,
            tmp_path,
            kept.append,
        )
    paused, resumed, again = kept
    assert (paused.finished, paused.ticks, paused.substitutions) == (False, 1, 0)
    assert (resumed.score, resumed.decisions, resumed.substitutions) == (4, 2, 1)
    assert again == resumed
    tick = read_trace(resumed.trace).ticks[1]
    assert (tick.by, tick.choice, "'three'" in tick.invalid) == ("baseline", "two", True)


@slow
def test_a_game_that_has_changed_is_not_resumed(staged, tmp_path):
    write(tmp_path, {"mine.py": choosing("observation.score and 5 or 'one'")})
    runtime = staged(coins(tmp_path))
    chosen = choose_player(runtime.game, str(tmp_path / "mine.py"))
    with pytest.raises(Paused):
        play_seed(runtime, chosen, 1, tmp_path, id)
    before = (tmp_path / "seed-1.json").read_bytes()
    with pytest.raises(BadInput, match="tick 1 is not as it was"):
        play_seed(staged(coins(tmp_path, "worth = 3")), chosen, 1, tmp_path, id)
    assert (tmp_path / "seed-1.json").read_bytes() == before


@pytest.mark.parametrize(
    ("game", "end", "score"),
    [
        ({"ticks": 2}, "the cap of 2 ticks", 4),
        ({"script": "worth = 0", "stall": 2}, "stuck: 2 ticks with no score", 0),
        ({"script": "take = () => (game.coins = 5)"}, "stuck: the move changed nothing in 5 s", 5),
        pytest.param({"adapter": "options: () => []"}, "stuck: no move is offered", 0, marks=slow),
        pytest.param(
            {"script": "take = () => { while (game.moves++) game.moves = 1 }", "timeout": 5},
            "stuck: the page hung for 5 s",
            0,
            marks=slow,
        ),
        pytest.param(
            {"script": "</script><script type=module src=view.js>", "adapter": "state: () => lost"},
            "view.js did not load. A page that is opened as a file",
            0,
            marks=slow,
        ),
    ],
)
def test_every_game_ends_and_keeps_its_score(staged, tmp_path, game, end, score):
    runtime = staged(coins(tmp_path, **game))
    trace = played(runtime, baseline(runtime))
    assert end in trace.end
    assert (trace.score, trace.stuck) == (score, "ticks" not in game)


SWIPE = """
let from;
pad.addEventListener("pointerdown", (event) => (from = event));
pad.addEventListener("pointerup", (event) => {
  game.way = [event.pointerType, from.clientX, from.clientY, event.clientX].map(String).join(" ");
  take(1);
});
"""


@pytest.mark.parametrize(
    ("input_", "touch", "way"),
    [
        ("click: '#pad', at: [0.25, 0.5]", False, "mouse 100 100 100"),
        ("drag: '#pad', at: [0.25, 0.5], to: [0.75, 0.5]", True, "touch 100 100 300"),
        pytest.param("drag: '#pad', to: [0.75, 0.5]", False, "mouse 200 100 300", marks=slow),
        pytest.param("click: '#pad'", True, "touch 200 100 200", marks=slow),
    ],
)
def test_a_pointer_goes_where_the_adapter_says(staged, tmp_path, input_, touch, way):
    adapter = f"options: () => [{{ id: 'go', input: [{{ {input_} }}] }}]"
    trace = played(staged(coins(tmp_path, SWIPE, adapter, touch=touch)))
    assert (trace.end, trace.ticks[-1].state["way"]) == ("done", way)


POLLING = """
let down, was;
take = () => {};
addEventListener("keydown", () => (down = true));
addEventListener("keyup", () => (down = false));
(function frame() {
  if (down && !was) game.moves += 1;
  was = down;
  requestAnimationFrame(frame);
})();
"""
SLIDING = """
function Animation() {}
let busy;
pad.style.transition = "width 30s";
take = () => (busy = pad.style.width = `${game.coins += 1}px`);
pad.ontransitionend = () => (busy = false, game.moves += 1);
"""


@pytest.mark.parametrize(
    "game",
    [
        {"script": SLIDING, "adapter": "ready: () => !busy", "patience": 31},
        pytest.param({"script": POLLING, "hold": 0.032}, marks=slow),
        pytest.param({"script": "take = () => setTimeout(() => game.moves++, 4000)"}, marks=slow),
        pytest.param(
            {"adapter": "state: () => ({ m: new Set([game.moves]) }), score: 0"}, marks=slow
        ),
    ],
    ids=["a CSS transition", "polled keys", "a timer", "a Set"],
)
def test_a_move_is_seen_however_the_game_takes_it(staged, tmp_path, game):
    trace = played(staged(coins(tmp_path, **game)))
    assert (trace.end, trace.length) == ("done", 3)


@slow
def test_a_game_in_a_frame_is_played_past_its_title_screen(staged, tmp_path):
    title = "let on; pad.onclick = () => (on = true); const go = take; take = (n) => on && go(n)"
    coins(tmp_path, title, "start: [{ click: '#pad' }]", url="outer.html")
    write(tmp_path, {"outer.html": "<h1>Lobby</h1><iframe src=index.html width=500></iframe>"})
    runtime = staged(tmp_path)
    assert played(runtime, baseline(runtime)).score == 6


@pytest.mark.parametrize(
    ("adapter", "why"),
    [
        ("options: () => [{ id: 'a', inputs: [] }]", r"options\(\)\[0\].input is missing"),
        *(
            pytest.param(*case, marks=slow)
            for case in [
                ("options: () => [{ id: 'a', input: [{ key: 'Lef' }] }]", 'no key "Lef"'),
                ("options: () => [{ id: 'a', input: [{ drag: 'p' }] }]", "a drag needs `to`"),
                (
                    "options: () => Array(2).fill({ id: 1, input: [] })",
                    'two options have the id "1"',
                ),
                ("options: () => missing", r"options\(\) threw ReferenceError"),
                ("options: undefined", r"needs options\(\)"),
                ("score: async () => 1", "cannot be async"),
                ("score: () => NaN", r"score\(\) is wrong"),
                ("state: () => [1]", r"state\(\) is wrong"),
                ("state: (", "must set window.nightloop.*SyntaxError"),
            ]
        ),
    ],
)
def test_an_adapters_mistake_is_named(staged, tmp_path, adapter, why):
    with pytest.raises(BadInput, match=rf"adapter.js: .*{why}"):
        played(staged(coins(tmp_path, adapter=adapter)))


def test_a_build_that_has_gone_is_no_players_fault(staged, tmp_path):
    runtime = staged(coins(tmp_path))
    (tmp_path / "index.html").unlink()
    with pytest.raises(EnvironmentFailure, match="cannot be opened: net::ERR_FILE_NOT_FOUND"):
        played(runtime)


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (choosing("1 / 0"), r"mine.py:2: ZeroDivisionError"),
        (choosing("None"), "returned None, not an option"),
        (choosing("exit()"), "SystemExit"),
        (choosing("__import__('time').sleep(60)"), "no answer in 0.5 s"),
        ("from loop.players.values import Decision\n" + choosing("Decision('a', usd=-1)"), "usd"),
    ],
)
def test_a_players_failure_is_an_invalid_answer(tmp_path, source, why):
    with pytest.raises(InvalidAnswer, match=why):
        file_player(tmp_path, source, seconds=0.5 if "sleep" in source else 60).choose(FORK)


def test_options_that_were_left_out_excuse_no_missing_probability():
    shares = dict.fromkeys(map(str, range(34)), 0) | {"0": 0.83}
    with pytest.raises(InvalidAnswer, match=r"add up to 0\.83"):
        validate(Decision("0", shares), Observation({}, tuple(map(Option, shares))))


def test_a_stand_in_leaves_a_players_luck_alone(tmp_path):
    source = "import numpy\nnumpy.random.rand()\n" + choosing("str(numpy.random.rand())")
    alone = file_player(tmp_path, source).choose(FORK)
    player, _ = file_player(tmp_path, source), file_player(tmp_path / "other", choosing("'a'"))
    assert player.choose(FORK) == alone


def test_a_player_is_another_when_its_module_changes(tmp_path):
    write(coins(tmp_path), {"mine.py": "import taste\n" + choosing("taste.ID")})
    identities = set()
    for taste in ("ID = 'one'", "ID = 'two' "):
        write(tmp_path, {"taste.py": taste})
        identities.add(choose_player(load_game(str(tmp_path)), str(tmp_path / "mine.py")).identity)
    assert len(identities) == 2


@pytest.mark.slow
def test_a_player_with_no_move_of_its_own_has_no_metric(tmp_path):
    half_an_emoji = 'state: () => ({ ...game, card: "\\u{1F0A1}"[0] }),'
    write(coins(tmp_path, adapter=half_an_emoji), {"broken.py": choosing("1 / 0")})
    flags = "--player", "broken.py", "--on-invalid", "baseline", "--metric"
    ran = nightloop(tmp_path, "play", ".", *flags, status=1)
    assert "METRIC" not in ran.stdout and "made every move" in ran.stderr


def test_a_seed_fixes_a_players_luck(tmp_path):
    source = "import random, numpy\n" + choosing("f'{random.random()} {numpy.random.rand()}'")
    first, again, other = (
        file_player(tmp_path, source, seed).choose(FORK).choice.split() for seed in (1, 1, 2)
    )
    assert first == again and not set(first) & set(other)


def test_two_players_keep_their_own_modules_of_one_name(tmp_path):
    for name in "ab":
        write(tmp_path / name, {"taste/__init__.py": "", "taste/best.py": f"ID = '{name}'"})
    source = "import taste.best\n" + choosing("__import__('taste.best').best.ID")
    players = [file_player(tmp_path / name, source) for name in "ab"]
    assert [player.choose(FORK).choice for player in players * 2] == [*"abab"]
    assert "taste" not in sys.modules


def test_the_replay_scrubs_and_shows_what_the_baseline_played(staged, browser, tmp_path):
    markup = "</script><b>"
    runtime = staged(coins(tmp_path, adapter=f"over: () => game.moves >= 3 && '{markup}'"))
    answer = "Decision('x' if observation.score == 1 else 'one', {'one': 0.75, 'two': 0.25}, 0.5)"
    player = file_player(tmp_path, "from loop.api import Decision\n" + choosing(answer))
    trace = played(runtime, player, stand_in=baseline(runtime))
    (tmp_path / "replay.html").write_text(replay_page(trace, runtime.game), "utf-8")
    with browser.new_page() as page:
        requests = []
        page.on("request", requests.append)
        page.goto((tmp_path / "replay.html").as_uri())
        assert "75%" in page.inner_text(".chosen")
        assert "not a chance of winning" in page.inner_text("section")
        assert "baseline made 1 move" in page.inner_text("#warnings")
        page.fill("#scrubber", "1")
        assert page.inner_text("#move").startswith("The baseline chose two")
        assert page.get_attribute("canvas", "title") == "1 coins"
        page.keyboard.press("End")
        assert page.get_attribute("canvas", "title") == "4 coins"
        assert page.inner_text("#move") == f"The end: {markup}."
        assert len(requests) == 1


@slow
def test_a_game_with_no_replay_script_keeps_a_bounded_number_of_pictures(staged, browser, tmp_path):
    runtime = staged(coins(tmp_path, adapter="over: false", replay=None, ticks=130))
    trace = played(runtime)
    pictured = [number for number, tick in enumerate(trace.ticks) if tick.picture]
    assert pictured[0] == 0 and pictured[-1] == 130 and 50 <= len(pictured) <= 100
    (tmp_path / "replay.html").write_text(replay_page(trace, runtime.game), "utf-8")
    with browser.new_page() as page:
        page.goto((tmp_path / "replay.html").as_uri() + "#3")
        page.wait_for_function("document.querySelector('img').naturalWidth === 640")
        assert page.inner_text("figcaption") == "The picture is from move 2."


def test_a_trace_of_format_1_still_opens():
    trace = read_trace(ROOT / "tests/stored/play/seed-1.json")
    assert (trace.game, trace.length, trace.decisions, trace.finished) == ("2048", 3, 3, True)
    assert trace.ticks[0].choice in [option.id for option in trace.ticks[0].options]


def test_a_folder_is_never_played_over(tmp_path):
    plan, out = {"seed": 1}, tmp_path / "out"
    with open_folder(out, None, plan):
        (out / "seed-1.json").write_text('{"format": 2}')
        with pytest.raises(BadInput, match="another command"), open_folder(None, out, plan):
            pass
    with pytest.raises(BadInput, match="not an empty folder"), open_folder(out, None, plan):
        pass
    with pytest.raises(BadInput, match='"seed" was 1'), open_folder(None, out, {"seed": 2}):
        pass
    with pytest.raises(BadInput, match="newer Nightloop"):
        read_trace(out / "seed-1.json")


@pytest.mark.parametrize(
    ("arguments", "settings", "why"),
    [
        ("snak", {}, 'no game "snak". Name one of 2048, blocks, cave, snake'),
        (". --player best", {}, 'no player "best". Name one of baseline, one, random'),
        (". --player view.py", {}, "there is no file view.py"),
        (". --player empty.py", {}, r"add `def choose\(observation\):`"),
        (". --player torn.py", {}, "torn.py:1: "),
        (". --policy empty.py", {}, "--policy is for a model player"),
        (". --ticks 0", {}, "above 0"),
        (". --seconds 5", {}, "capped by --ticks"),
        (". --reaction 0.2", {}, "is for a frames game"),
        (". --json --metric", {}, "Pass one of them"),
        (". --url example", {}, '--url: "example" is no file'),
        (". --resume .", {}, "no usable plan.json"),
        (".", {"url": "dist"}, 'game.yaml: url: "dist" is no file'),
        (".", {"players": {}}, "has no baseline"),
        (".", {"tick": 5}, r'game.yaml:\d+: unknown setting "tick". Did you mean "ticks"'),
        (".", {"seconds": 5}, "capped by `ticks`"),
        (".", {"serve": "true"}, "url is the server's"),
        (".", {"url": SERVED["url"]}, "needs a `serve` command"),
        (".", {"replay": "gone.js"}, "replay: there is no file gone.js"),
        ("compare . --build . --build index.html", {}, "is given twice"),
        ("compare . --margin nan", {}, "--margin takes a number"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(
    tmp_path, monkeypatch, arguments, settings, why
):
    write(coins(tmp_path, **settings), {"empty.py": "", "torn.py": "def ("})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match=why):
        CliRunner().invoke(app, ["play", *arguments.split()], catch_exceptions=False)
    assert not (tmp_path / "nightloop-play").exists()


def test_play_serves_a_users_game_and_reports_each_seed(tmp_path):
    coins(tmp_path, "worth = Number(location.search.slice(6))", **SERVED)
    write(tmp_path, {"two.py": choosing("print('thinking') or 'two'")})
    result = nightloop_json(tmp_path, "play", ".", "--games", 2, "--seed", 7)
    assert [result[name] for name in ("scores", "mean", "decisions", "usd")] == [[42, 48], 45, 6, 0]
    for game in result["games"]:
        assert [tick["state"]["moves"] for tick in traced(game)["ticks"]] == [0, 1, 2, 3]
        assert Path(game["replay"]).is_file()


@slow
def test_a_game_that_never_starts_is_no_score(tmp_path):
    coins(tmp_path, adapter="state: () => gaem")
    ran = nightloop(tmp_path, "play", ".", "--metric", status=1)
    assert ran.stdout == "" and "No game started" in ran.stderr and "gaem" in ran.stderr


@slow
def test_an_interrupted_series_resumes_to_the_same_scores(tmp_path):
    command = "play", "2048", "--player", "random", "--games", 3
    whole = nightloop_json(tmp_path, *command)
    running = start_nightloop(tmp_path, *command, "--out", "cut", "--json")
    wait_until((tmp_path / "cut/seed-1.html").exists)
    running.send_signal(signal.SIGINT)
    assert (json.loads(running.communicate()[0])["paused"], running.wait()) == ("interrupted", 1)
    resumed = nightloop_json(tmp_path, *command, "--resume", "cut")
    assert (resumed["scores"], resumed["decisions"]) == (whole["scores"], whole["decisions"])


@slow
def test_a_browser_that_is_killed_pauses_the_game_and_gives_it_no_score(tmp_path):
    waiting = "open('asked', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.05)"
    source = "import os, time\ndef choose(_):\n" + indent(f"{waiting}\nreturn 'one'", " ")
    write(coins(tmp_path), {"two.py": source})
    running = start_nightloop(tmp_path, "play", ".", "--json")
    wait_until((tmp_path / "asked").exists)
    for child in psutil.Process(running.pid).children(recursive=True):
        if "--remote-debugging" in (line := command_line(child)) and "--type=" not in line:
            child.kill()
    (tmp_path / "go").touch()
    result = json.loads(running.communicate()[0])
    assert (result["scores"], result["paused"], running.wait()) == ([], "the browser has ended", 3)


@slow
def test_a_models_paused_game_keeps_its_cost_and_is_not_asked_twice(tmp_path, monkeypatch):
    def says(choice):
        return json.dumps(
            {"choice": choice, "probabilities": {"one": 1, "two": 0}, "confidence": 1}
        )

    monkeypatch.setenv(KEY_VARIABLE["jev"], "dummy-key-for-tests")
    with FakeProvider("jev", in_turn(says("one"), says("two"), says("two"), says("one"))) as jev:
        command = "play", ".", "--player", "jev", "--base-url", jev.base_url, "--ledger", "spend"
        paused = nightloop_json(coins(tmp_path), *command, "--out", "out", status=1)
        flags = "--resume", "out", "--on-invalid", "baseline"
        resumed = nightloop_json(tmp_path, *command, *flags)
    assert (paused["scores"], paused["decisions"], len(jev.requests)) == ([], 1, 4)
    assert (resumed["scores"], resumed["decisions"], resumed["substitutions"]) == ([4], 2, 1)
    assert resumed["usd"] == pytest.approx(2 * paused["usd"]) and paused["usd"] > 0


@pytest.fixture
def policy_study(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    folder = shutil.copytree(ROOT / "examples/player-policy", tmp_path / "study")
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


@slow
def test_the_loop_evolves_the_example_policy(policy_study, tmp_path):
    turns = [
        f"""sed -i.old 's/"holes": 0.0/"holes": {w}/' policy.py; rm *.old; echo {w}"""
        for w in (4, -4)
    ]
    coder = scripted_coder(tmp_path / "coder", *turns)
    ran = nightloop(policy_study, "run", "--coder", coder, "--experiments", 2, "--seed", 1)
    start, worse, better = nightloop_json(policy_study, "log")
    assert (worse["verdict"], better["verdict"]) == ("revert", "keep"), ran.stdout
    assert better["value"] > start["value"]
    assert better["certificate"]["granted"]
