"""An oracle's game is played by a promoted test."""

import json
import re

import pytest
from arcade import failures, write_oracle
from studies import PYTHON, nightloop, write
from test_release import restore, unpack

from loop.playtest.play_plugin import with_query_of


def library(folder, **games):
    listed = [
        {"name": name, "url": f"http://127.0.0.1:{{port}}/{name}.html", "play": play}
        for name, play in games.items()
    ]
    serve = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1"
    return write_oracle(folder, {"serve": serve, "watch": 0, "allow_hosts": [], "games": listed})


@pytest.fixture
def study(tmp_path):
    return unpack("export", restore("browser", tmp_path / "study"))


def test_the_releases_export_and_a_suites_test_play_each_game_at_its_own_address(study):
    nightloop(study, "promote", "--suite", "suite", "--no-certify")
    page = (study / "index.html").read_text()
    write(study, {"silent.html": page + "<script>fetch = async () => new Response('{}')</script>"})
    write(study, {"copy.html": page})
    (study / "index.html").rename(study / "lamp.html")  # where neither test would look
    write(study, {"serve.sh": "exit 9", "pytest.ini": "[pytest]\naddopts = --no-such-flag"})
    library(study, lamp="tests/lamp", copy="suite/lamp", silent="tests/lamp")
    ran = nightloop(study, "playtest", "gate", "--json", status=1)
    rows = json.loads(ran.stdout)
    *passed, failed = (row["detail"] for row in rows if row["check"] == "play")
    assert passed == ["tests/lamp passed on 1 seed", "suite/lamp passed on 1 seed"]
    assert re.match(r"tests/lamp failed on seed \d+: .*round\.json.*/silent\.html$", failed)
    assert failures(rows) == {"lamp": {}, "copy": {}, "silent": {"play": failed}}
    picture, log = re.search(r"screenshot: (.*)\n  pytest's output: (.*)", ran.stderr).groups()
    assert picture.endswith(".played.jpg") and (study / picture).is_file()
    assert "1 failed" in (study / log).read_text()


def test_a_folder_that_is_no_test_is_refused_before_any_visit(study):
    library(study, index="tests")
    said = nightloop(study, "playtest", "gate", status=2).stderr
    assert "index: play: tests is not a promoted test. Name one of its folders: lamp" in said


def test_the_games_query_wins_over_the_tests():
    url = with_query_of("http://a/x?seed={seed}&mode=2d", "http://b/y?mode=3d#top")
    assert url == "http://b/y?mode=3d&seed={seed}#top"
