"""`nightloop play sweep` and `nightloop play audit`."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from json import dumps
from typing import Annotated

from typer import Option

from loop.cli import model_flags as m
from loop.cli import options as o
from loop.cli import play_flags as p
from loop.errors import BadInput, EnvironmentFailure

_BotName = Annotated[
    str, Option(metavar="NAME", help="baseline, random, a name in game.yaml, or a player's file.")
]
_AUDITED_TICKS, _MOST_WORKERS = 200, 4


def sweep(
    game: p.GameName,
    player: _BotName = "baseline",
    limit: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=A,B,C]",
            help="Vary only this: light, reaction, lag, jitter or repeat. May be repeated.",
        ),
    ] = None,
    games: p.Games = 21,
    seed: p.FirstSeed = 1,
    seconds: p.Seconds = None,
    url: p.Url = None,
    workers: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Games at once. [default: one a core, up to 4]"),
    ] = None,
    out: p.Out = None,
    resume: p.Resume = None,
    light: p.Light = None,
    reaction: p.Reaction = None,
    lag: p.Lag = None,
    jitter: p.Jitter = None,
    repeat: p.Repeat = None,
    json: o.Json = False,
) -> None:
    """Table and plot a bot's median score against each human limit."""
    from loop.cli.findings import show_sweep
    from loop.cli.scores import Scoreboard, say
    from loop.players.entrant import enter
    from loop.players.folder import open_folder
    from loop.players.limits import limits_for
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.plot import plot
    from loop.players.series import plan_of, why_paused
    from loop.players.sweep import Sweep, grid_of
    from loop.players.trace import FORMAT
    from loop.system.cpu import cores
    from loop.system.files import write_whole
    from loop.system.text import counted

    if (chosen := load_game(game)).settings.kind != "frames":
        raise BadInput(
            f"{chosen.name} waits for each move, so it has no human limits to sweep. "
            "Name a game of `kind: frames`, such as cave"
        )
    chosen = capped(chosen, None, seconds)
    build, seeds = build_of(chosen, url, "--url"), range(seed, seed + games)
    held = limits_for(
        "frames", light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat
    )
    grid, entrant = grid_of(limit or (), held), enter(chosen, player, limits=held)
    assert entrant.bot
    has_one_port = bool(chosen.settings.serve) and build == chosen.url and "{port}" not in build
    if has_one_port and (workers or 1) > 1:
        raise BadInput("--workers: each needs a server of its own. Put {port} in url and serve")
    workers = 1 if has_one_port else workers or min(cores(), _MOST_WORKERS)
    plan = {"command": "play sweep", "url": build, "limit": grid, **plan_of(chosen, entrant, seeds)}
    with open_folder(out, resume, plan, chosen.name, "sweep") as folder:
        board, swept = Scoreboard(folder, is_quiet=json), Sweep(grid, held, seeds, folder)
        say(f"Playing {counted(swept.games - swept.played, 'game')}, {workers} at a time.")
        try:
            swept.play(
                chosen,
                build,
                entrant.bot,
                workers,
                lambda limits: say(f"{swept.played} of {swept.games}: {limits}"),
            )
        except (EnvironmentFailure, KeyboardInterrupt) as error:
            if not swept.played:
                raise
            board.paused, board.status = why_paused(error), getattr(error, "exit_status", 1)
        points, picture = swept.points(), folder / "sweep.svg"
        title = f"{entrant.name} on {chosen.name}: median score of {counted(games, 'seed')}"
        document = {
            "format": FORMAT,
            "game": chosen.name,
            "player": entrant.name,
            "held": asdict(held),
            "limits": {name: [point.as_json() for point in each] for name, each in points.items()},
            "plot": str(picture),
        }
        write_whole(picture, plot(title, points).encode())
        write_whole(folder / "sweep.json", f"{dumps(document, indent=2)}\n".encode())
    show_sweep(board, title, points, picture)
    board.close(document if json else None)


def audit(
    game: p.GameName,
    player: _BotName = "baseline",
    games: p.Games = 5,
    seed: p.FirstSeed = 1,
    ticks: Annotated[
        int | None, Option(metavar="N", help="Moves of a turn game to audit. [default: 200]")
    ] = None,
    seconds: p.Seconds = None,
    url: p.Url = None,
    out: p.Out = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A name or module that the source may use. May be repeated."),
    ] = None,
    reviewer: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="Have a model sort the player's inputs: anthropic[:MODEL], gemini[:MODEL] or "
            "openai:MODEL.",
        ),
    ] = None,
    usd: m.Usd = None,
    ledger: m.LedgerFile = None,
    base_url: m.BaseUrl = None,
    api_key_env: m.KeyVariable = None,
    prices: m.Prices = None,
    light: p.Light = None,
    reaction: p.Reaction = None,
    lag: p.Lag = None,
    jitter: p.Jitter = None,
    repeat: p.Repeat = None,
    json: o.Json = False,
) -> None:
    """Fail if a player acts on what a person could not see."""
    from loop.cli.findings import show_audit, show_game, show_reviewer
    from loop.cli.scores import Scoreboard
    from loop.players.audit.audit import audit as run_audit
    from loop.players.audit.review import hire_reviewer
    from loop.players.entrant import enter, names_a_model
    from loop.players.folder import open_folder
    from loop.players.hiring import Terms
    from loop.players.limits import limits_for
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.series import plan_of
    from loop.system.files import write_whole

    chosen = load_game(game, api_key_env)
    kind, seeds = chosen.settings.kind, range(seed, seed + games)
    if kind == "turns" and ticks is None:
        ticks = min(chosen.settings.ticks, _AUDITED_TICKS)
    chosen, build = capped(chosen, ticks, seconds), build_of(chosen, url, "--url")
    if kind == "turns" and names_a_model(chosen, player):
        raise BadInput(
            f"{player} gets nothing but the observation, and any player's audit checks that. "
            "Pass --player baseline or --player random"
        )
    limits = limits_for(kind, light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat)
    entrant = enter(chosen, player, limits=limits)
    if reviewer is None and (base_url or api_key_env or prices):
        raise BadInput("--base-url, --api-key-env and --prices are for a --reviewer. Name one")
    if reviewer is not None and not entrant.path:
        raise BadInput(f"--reviewer reads a player's source, and {player} has none. Remove it")
    plan = {"command": "play audit", "url": build, **plan_of(chosen, entrant, seeds)}
    with ExitStack() as stack:
        model = None
        if reviewer is not None:
            terms = Terms(None, usd, ledger, False, base_url, api_key_env, prices)
            model = stack.enter_context(closing(hire_reviewer(reviewer, terms)))
            show_reviewer(model)
        folder = stack.enter_context(open_folder(out, None, plan, chosen.name, "audit"))
        found = run_audit(chosen, build, entrant, seeds, folder, allow or (), model, show_game)
        document = found.as_json() | {"game": chosen.name, "player": entrant.name}
        write_whole(folder / "audit.json", f"{dumps(document, indent=2)}\n".encode())
    board = Scoreboard(folder, is_quiet=json, status=found.trouble or int(not found.passed))
    show_audit(board, f"{entrant.name} on {chosen.name}", found)
    board.close(document if json else None)
