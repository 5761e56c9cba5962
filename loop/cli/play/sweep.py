"""`nightloop play sweep`."""

from dataclasses import asdict
from json import dumps
from typing import Annotated

from typer import Option

from loop.cli import options as o
from loop.cli.play import flags as f
from loop.errors import BadInput, EnvironmentFailure

_MOST_WORKERS = 4


def sweep(
    game: f.GameName,
    player: f.BotName = "baseline",
    limit: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=A,B,C]",
            help="Vary only this: light, reaction, lag, jitter or repeat. May be repeated.",
        ),
    ] = None,
    games: f.Games = 21,
    seed: f.FirstSeed = 1,
    seconds: f.Seconds = None,
    url: f.Url = None,
    workers: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Games at once. [default: one a core, up to 4]"),
    ] = None,
    out: f.Out = None,
    resume: f.Resume = None,
    light: f.Light = None,
    reaction: f.Reaction = None,
    lag: f.Lag = None,
    jitter: f.Jitter = None,
    repeat: f.Repeat = None,
    json: o.Json = False,
) -> None:
    """Table and plot a bot's median score against each human limit."""
    from loop.cli.play.output import Scoreboard, say, show_sweep
    from loop.players.bots import limits_for
    from loop.players.folder import open_folder
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.selection import choose_player
    from loop.players.series import plan_of, why_paused
    from loop.players.sweep import Sweep, grid_of, plot
    from loop.players.trace import FORMAT
    from loop.system.cpu import cores
    from loop.system.files import write_whole
    from loop.system.text import counted

    if (playable := load_game(game)).settings.kind != "frames":
        raise BadInput(
            f"{playable.name} waits for each move, so it has no human limits to sweep. "
            "Name a game of `kind: frames`, such as cave"
        )
    playable = capped(playable, None, seconds)
    build, seeds = build_of(playable, url, "--url"), range(seed, seed + games)
    held = limits_for(
        "frames", light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat
    )
    grid, chosen = grid_of(limit or (), held), choose_player(playable, player, limits=held)
    assert chosen.bot
    has_one_port = bool(playable.settings.serve) and build == playable.url and "{port}" not in build
    if has_one_port and (workers or 1) > 1:
        raise BadInput("--workers: each needs a server of its own. Put {port} in url and serve")
    workers = 1 if has_one_port else workers or min(cores(), _MOST_WORKERS)
    plan = {
        "command": "play sweep",
        "url": build,
        "limit": grid,
        **plan_of(playable, chosen, seeds),
    }
    with open_folder(out, resume, plan, playable.name, "sweep") as folder:
        board, swept = Scoreboard(folder, is_quiet=json), Sweep(grid, held, seeds, folder)
        say(f"Playing {counted(swept.games - swept.played, 'game')}, {workers} at a time.")
        try:
            swept.play(
                playable,
                build,
                chosen.bot,
                workers,
                lambda limits: say(f"{swept.played} of {swept.games}: {limits}"),
            )
        except (EnvironmentFailure, KeyboardInterrupt) as error:
            if not swept.played:
                raise
            board.paused, board.status = why_paused(error), getattr(error, "exit_status", 1)
        points, picture = swept.points(), folder / "sweep.svg"
        title = f"{chosen.name} on {playable.name}: median score of {counted(games, 'seed')}"
        document = {
            "format": FORMAT,
            "game": playable.name,
            "player": chosen.name,
            "held": asdict(held),
            "limits": {name: [point.as_json() for point in each] for name, each in points.items()},
            "plot": str(picture),
        }
        write_whole(picture, plot(title, points).encode())
        write_whole(folder / "sweep.json", f"{dumps(document, indent=2)}\n".encode())
    show_sweep(board, title, points, picture)
    board.close(document if json else None)
