"""Reading PLAYTEST.md, and `playtest init`."""

import shutil
import subprocess

import pytest
import yaml
from arcade import BOARD
from studies import ROOT, git, nightloop, nightloop_json, write

from loop.errors import BadInput
from loop.playtest.oracle import load_oracle
from loop.playtest.scaffold import write_scaffold
from loop.playtest.values import targets_of

GAME = 'games: [{name: a, url: "http://127.0.0.1:1/a.html"}]'


def load(folder, settings):
    write(folder, {"PLAYTEST.md": f"---\n{settings}\n---\n<!-- ours -->\nProse."})
    return load_oracle(folder)


def test_the_narrowest_setting_wins_and_lists_add_up(tmp_path):
    oracle = load(
        tmp_path,
        "serve: x\nshare: 0.3\nignore: a\n"
        "modes: {flat: '?m=2', deep: {url: deep.html, share: 0.9}}\n"
        "games: [{name: 2048, url: 'http://localhost:{port}/g/?id=1&m=0', share: 0.5, ignore: b}]",
    )
    targets = targets_of(oracle.library, oracle.library.games[0], "80")
    assert [(str(t), t.url, t.rules.share, t.rules.ignore) for t in targets] == [
        ("2048 (flat)", "http://localhost:80/g/?id=1&m=2", 0.5, ("a", "b")),
        ("2048 (deep)", "http://localhost:80/g/deep.html", 0.9, ("a", "b")),
    ]
    assert oracle.prose == "Prose."


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (f"dock: #dock\n{GAME}", ":2: .*needs quotes"),
        (f"{GAME}\ndok: nav", ":3: .*dock"),
        (f"{GAME}\nshare: 50", ":3: .*share"),
        (f"{GAME}\nignore: '('", "not a regular expression"),
        (f"{GAME}\nskip: [error]", "errors"),
        (f"{GAME}\nvision: local", "needs a model"),
        (f"{GAME}\ninvariants: [{{name: dock, js: a}}]", "built-in"),
        (f"{GAME}\ninvariants: [{{name: x, js: a}}, {{name: x, js: b}}]", 'named "x"'),
        (f"{GAME}\nmodes: {{x: 'http://[::1/x'}}", "IPv6"),
        (f"{GAME}\nplay: {{tests: a}}", "test"),
        ("games: []", "games"),
        ("games: [{name: a, url: a.html}]", "must be an address"),
        ("games: [{name: a, url: 'http://localhost:{port}/'}]", "needs a `serve`"),
        ("games: [{name: a, url: 'file:///a'}, {name: A, url: 'file:///b'}]", "two games"),
    ],
)
def test_a_mistake_is_named(tmp_path, settings, words):
    with pytest.raises(BadInput, match=words):
        load(tmp_path, settings)


def test_a_mistyped_game_is_named():
    with pytest.raises(BadInput, match='Did you mean "splash"'):
        load_oracle(ROOT / "sandbox").library.chosen(["splsh"])


def test_init_lists_the_games_and_puts_the_workflows_at_the_top(tmp_path):
    games = ["a/index.html", "b/a.html", "é & co.html", "node_modules/x/index.html"]
    write(tmp_path / "my games", dict.fromkeys(games, BOARD) | {"about.html": "<p>Us<![ if IE ]>"})
    bundled = '<script src="main.js"></script>'
    write(tmp_path / "my games", {"index.html": bundled, "c/index.html": bundled})
    git(tmp_path, "init", "-q")
    files = nightloop_json(tmp_path, "playtest", "init", "my games")["files"]
    library = load_oracle(tmp_path / "my games").library
    assert [(game.name, game.url.partition("}")[2], game.dock) for game in library.games] == [
        ("é & co", "/%C3%A9%20%26%20co.html", "#dock"),
        ("a", "/a/index.html", "#dock"),
        ("a-2", "/b/a.html", "#dock"),
        ("c", "/c/index.html", None),
    ]
    gate, night = (tmp_path / f".github/workflows/playtest{n}.yml" for n in ("-gate", ""))
    assert files[1:] == [str(gate), str(night)]
    # YAML reads the key `on` as true.
    assert "pull_request" in yaml.safe_load(gate.read_text())[True]
    assert "cron" in yaml.safe_load(night.read_text())[True]["schedule"][0]
    assert "gate 'my games/PLAYTEST.md'" in gate.read_text() and "secrets" not in gate.read_text()


def test_init_overwrites_nothing_and_fits_the_workflows_to_an_oracle(tmp_path):
    before = load(tmp_path, f"vision: gemini\n{GAME}").path.read_bytes()
    write(tmp_path, {".github/workflows/playtest-gate.yml": "mine"})
    [night], notes = write_scaffold(tmp_path, [], None, "./nightloop.whl")
    assert (tmp_path / "PLAYTEST.md").read_bytes() == before and len(notes) == 2
    assert night.with_name("playtest-gate.yml").read_text() == "mine"
    assert "secrets.GEMINI_API_KEY" in night.read_text() and "./nightloop.whl" in night.read_text()


def test_init_refuses_a_bad_address_before_it_writes(tmp_path):
    with pytest.raises(BadInput, match=r"--url: .*must be an address"):
        write_scaffold(tmp_path, ["slot.html"], None, None)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("package", [None, "git+https://example.com/nightloop@v1"])
def test_the_workflows_pass_actionlint(tmp_path, package):
    written, _ = write_scaffold(tmp_path, [], None, package)
    subprocess.run(["actionlint", *written[1:]], check=True)


@pytest.mark.slow
def test_what_init_writes_passes_a_plain_game(tmp_path):
    write(tmp_path, {"index.html": BOARD})
    nightloop(tmp_path, "playtest", "init")
    assert "0 of 1 game failed" in nightloop(tmp_path, "playtest", "gate").stdout
