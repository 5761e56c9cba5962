"""Plays the baseline and the random player on the same seeds, and prints a Markdown table.

python benchmarks/players.py                # snake, 2048 and blocks, on 21 seeds each
python benchmarks/players.py cave my-game/  # any game that `nightloop play` takes
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

COLUMNS = (
    "game",
    "player",
    "mean",
    "median",
    "lowest",
    "highest",
    "stuck",
    "ticks a game",
    "seconds",
)


def measure(game: str, player: str, games: int) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        flags = ["--player", player, "--games", str(games), "--seed", "1", "--out", out, "--json"]
        began = time.monotonic()
        ran = subprocess.run(
            [sys.executable, "-m", "loop", "play", game, *flags], capture_output=True, text=True
        )
        seconds = time.monotonic() - began
    if not ran.stdout or len((result := json.loads(ran.stdout))["scores"]) < games:
        raise SystemExit(f"{player} did not finish {game}:\n{ran.stderr}")
    scores = result["scores"]
    counts = result["median"], min(scores), max(scores), result["stuck"], result["ticks"] / games
    cells = [f"{result['mean']:,.1f}", *(f"{n:,.0f}" for n in counts), f"{seconds / games:.1f}"]
    return [result["game"], player, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["snake", "2048", "blocks"], metavar="GAME")
    parser.add_argument("--games", type=int, default=21, help="seeds for each player")
    arguments = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}", flush=True)
    for game in arguments.names:
        for player in "baseline", "random":
            print(f"| {' | '.join(measure(game, player, arguments.games))} |", flush=True)


if __name__ == "__main__":
    main()
