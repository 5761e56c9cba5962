"""What makes an edit invalid before it runs."""

import pytest
from studies import game_test

from loop.tasks.browser.rules import broken_rules

CHAMPION = {"test_game.py": game_test("pass").encode()}


def said(source, champion=CHAMPION, allow=(), **more):
    files = {"test_game.py": source, **{f"{name}.py": text for name, text in more.items()}}
    files = {path: text.encode() for path, text in files.items()}
    return broken_rules(files, champion, ["lib/steps.py"], allow)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("page.evaluate('fetch(1)')", "evaluate"),
        ("run = page.locator('a').evaluate_all", "evaluate_all"),
        ("page.wait_for_function('1')", "wait_for_function"),
        ("page.locator('canvas').dispatch_event('click')", "dispatch_event"),
        ("getattr(page, 'evaluate')('1')", "evaluate"),
        ("getattr(page, 'eval' + 'uate')('1')", "getattr"),
        ("fetch = getattr", "getattr"),
        ("page.__getattribute__('route')", "__getattribute__"),
        ("vars(type(page))['evaluate'](page, '1')", "vars"),
        ("game._page", "_page"),
        ("page.request.post('/api')", "request"),
        ("page.context.route('**', print)", "route"),
        ("page.expect_response('**/api')", "expect_response"),
        ("page.on('response', print)", "on"),
        ("page.context.new_cdp_session(page)", "new_cdp_session"),
        ("import pytest; pytest.skip()", "skip"),
        ("from pytest import xfail as fine", "xfail"),
        ("from pytest import *", "*"),
        ("open('program.md', 'w')", "open"),
        ("page.screenshot(path='program.md')", "screenshot"),
        ("import urllib.request", "urllib.request"),
        ("from subprocess import run", "subprocess"),
        ("import contextlib; contextlib.os.system('x')", "os"),
        ("__import__('os')", "__import__"),
        ("exec('import os')", "exec"),
        ("import game_source", "game_source"),
        ("match page:\n        case object(evaluate=run): pass", "evaluate"),
    ],
)
def test_a_shortcut_is_named_with_its_line(line, name):
    number = 3 + line.count("\n")
    assert f"test_game.py:{number}: `{name}` " in said(game_test("game.focus()", line))
    assert f"aid.py:{number}: `{name}` " in said(game_test("pass"), aid=game_test("pass", line))


def test_an_ordinary_test_breaks_no_rule():
    source = "import re, time, aid\nfrom playwright.sync_api import expect\nfrom lib import steps\n"
    source += game_test(
        "page.on('dialog', lambda dialog: dialog.accept())",
        "expect(page.get_by_role('link', name=re.compile('Play'))).to_be_visible()",
        "exit = aid.skip; page.wait_for_event(event='popup'); game.press(*exit)",
        "for _ in range(3): getattr(game, 'press')(0.5, 0.5)",
        "assert 'evaluate' not in vision.text(), page.screenshot()",
    )
    aid = "class Aim:\n    def __init__(self):\n        self._x = 1\n"
    assert said(source, aid=aid) == ""


def test_the_harness_cannot_be_reached_by_a_file_or_a_fixture():
    assert "conftest.py would change how the test is run" in said(game_test("pass"), conftest="")
    assert "`os` may not be imported" in said("import os\n" + game_test("pass"), os="")
    assert "`monkeypatch` is not a fixture" in said("def test_it(game, monkeypatch): pass")
    assert "`skip`" in said("import pytest\n@pytest.mark.skip\n" + game_test("pass"))


def test_the_person_can_widen_the_rules():
    source = "import numpy.linalg\n" + game_test("page.evaluate('1')", "page.route('x', print)")
    assert said(source, allow=["numpy", "evaluate", "route"]) == ""
    assert said(source, allow=["numpy", "evaluate"]).count("test_game.py") == 1


def test_what_the_person_wrote_stands_and_licenses_no_more():
    own = "import os\n" + game_test("page.evaluate('localStorage.clear()')")
    champion = {"test_game.py": own.encode()}
    assert said(own + "    game.focus()\n", champion) == ""
    assert ":4: `evaluate`" in said(own + "    page.evaluate('win()')\n", champion)
    assert ":3: `evaluate`" in said(own.replace("localStorage.clear", "win"), champion)
