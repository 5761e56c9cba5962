"""A small game of the tests' own, with its adapter, and a way to play in this process."""

import json
from contextlib import closing
from pathlib import Path

import yaml
from studies import write

from loop.players.match import Match
from loop.players.selection import RandomPlayer
from loop.players.session import Session
from loop.players.turns import play_out

# Each move takes 1 or 2 coins. Only real input counts.
PAGE = """
<!doctype html>
<body style="margin: 0">
<div id="pad" style="width: 400px; height: 200px; background: teal; touch-action: none"></div>
<script>
  var game = { coins: 0, moves: 0, luck: Math.random() };
  var worth = 1;
  var take = (coins) => {
    game.coins += worth * coins;
    game.moves += 1;
  };
  addEventListener("keydown", (event) => event.isTrusted && take(Number(event.key)));
  CHANGES
</script>
"""
ADAPTER = """
window.nightloop = {
  state: () => game,
  score: () => game.coins,
  over: () => game.moves >= 3 && "done",
  options: () => [
    { id: "one", facts: { coins: 1 }, input: [{ key: "1" }] },
    { id: "two", facts: { coins: 2 }, input: [{ key: "2" }] },
  ],
  CHANGES
};
"""


def choosing(expression):
    return f"def choose(observation):\n    return {expression}\n"


def page(changes=""):
    return PAGE.replace("CHANGES", changes)


def coins(folder, script="", adapter="", **settings):
    """`script` is added to the page, and `adapter` replaces members of the adapter."""
    players = {"baseline": "two.py", "one": "one.py"}
    settings = {"url": "index.html", "replay": "view.js", "players": players, "hold": 0, **settings}
    files = {
        "game.yaml": yaml.safe_dump(settings),
        "index.html": page(script),
        "adapter.js": ADAPTER.replace("CHANGES", adapter),
        "view.js": "function draw(canvas, state) { canvas.title = `${state.coins} coins`; }",
        "one.py": choosing("'one'"),
        "two.py": choosing("'two'"),
    }
    write(folder, files)
    return folder


def played(stage, player=None, seed=1, stand_in=None):
    player = player or RandomPlayer(seed)
    with closing(Session(stage)) as session:
        match = Match(session, seed, player.name)
        play_out(match, player, stand_in)
    return match.trace


def traced(game):
    """The trace of one of the games in a command's JSON."""
    return json.loads(Path(game["trace"]).read_text())
