"""Chords, typing, the other buttons, the wheel and held input, and where keys go."""

import ast

import pytest
from sessions import CANVAS, game_page, session_at

from loop.kit.keyboard import chord
from loop.referee.checks.route import Route
from loop.referee.checks.trace import CodeTrace

LOG = """var log = [];
for (const type of 'keydown keyup mousedown mouseup wheel'.split(' '))
  addEventListener(type, e => log.push(`${type} ${e.key ?? e.deltaY ?? e.button}`));
addEventListener('mousemove', e => e.buttons && e.offsetX < 70 && log.push('dragged'));"""


def send_each_kind(game):
    game.key("Shift+ArrowUp")
    game.type("aaЯ")
    game.press(0.5, 0.5, button="right")
    game.wheel(0.5, 0.5, -120)
    game.hold_key("w")
    game.hold(0.5, 0.5)
    game.move(0.1, 0.5)
    game.look()
    game.release()


@pytest.mark.parametrize("clock", ["real", "virtual"])
def test_each_kind_of_input_arrives_and_counts_once(browser, site, clock):
    site.pages["/"] = game_page(script=LOG)
    with session_at(browser, site.url, clock) as session:
        send_each_kind(session.game)
        assert ", ".join(session.page.evaluate("log")) == (
            "keydown Shift, keydown ArrowUp, keyup ArrowUp, keyup Shift, "
            "keydown a, keyup a, keydown a, keyup a, keydown Я, keyup Я, mousedown 2, mouseup 2, "
            "wheel -120, keydown w, mousedown 0, dragged, mouseup 0, keyup w"
        )
        assert session.inputs.count == 8
        with pytest.raises(ValueError, match="nothing is held"):
            session.game.release()


@pytest.mark.parametrize(("dead_from", "last"), [(1, []), (8, ["dragged"])])
def test_the_control_deadens_each_kind_and_a_release_by_itself(browser, site, dead_from, last):
    site.pages["/"] = game_page(script=LOG)
    with session_at(browser, site.url, dead_from=dead_from) as session:
        send_each_kind(session.game)
        assert session.page.evaluate("log.slice(-1)") == last


def test_a_plus_can_be_part_of_a_chord():
    assert [*map(chord, ["+", "Control++", "a+b"])] == [["+"], ["Control", "+"], ["a", "b"]]


def test_keys_go_where_the_game_put_the_focus(browser, site):
    layer = "<canvas id=hud tabindex=0 width=600 height=300 style='position: absolute; left: 0'>"
    html = f"{CANVAS}{layer}</canvas><input id=word><button id=mute>Mute</button>"
    script = """var got = []; onkeydown = e => got.push(e.target.id);
    hud.onmouseup = e => e.offsetX < 100 && word.focus()"""
    site.pages["/"] = game_page(html, script)
    with session_at(browser, site.url) as session:
        game = session.game
        for before in (
            lambda: None,
            lambda: game.press(0.5, 0.5),
            lambda: game.click("#mute"),
            lambda: game.press(0.1, 0.5),
            game.focus,
        ):
            before()
            game.key("a")
        assert session.page.evaluate("got") == ["hud", "hud", "hud", "word", "hud"]


@pytest.mark.parametrize("call", ["click('#b')", "type('a')", "wheel(0, 0, 1)", "hold(0, 0)"])
def test_the_reader_of_tests_takes_each_kind_for_an_input_and_not_a_check(call):
    trace = CodeTrace(in_a_test=True)
    trace.call(ast.parse(f"game.{call}", mode="eval").body, Route("test"))
    assert trace.checks == []
