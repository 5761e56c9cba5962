"""`nightloop play audit`."""

from contextlib import ExitStack, closing
from json import dumps
from typing import Annotated

from typer import Option

from loop.cli import options as o
from loop.cli.play import flags as f
from loop.errors import BadInput

_AUDITED_TICKS = 200


def audit(
    game: f.GameName,
    player: f.BotName = "baseline",
    games: f.Games = 5,
    seed: f.FirstSeed = 1,
    ticks: Annotated[
        int | None, Option(metavar="N", help="Moves of a turn game to audit. [default: 200]")
    ] = None,
    seconds: f.Seconds = None,
    url: f.Url = None,
    out: f.Out = None,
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
    usd: f.Usd = None,
    ledger: f.LedgerFile = None,
    base_url: f.BaseUrl = None,
    api_key_env: f.KeyVariable = None,
    prices: f.Prices = None,
    light: f.Light = None,
    reaction: f.Reaction = None,
    lag: f.Lag = None,
    jitter: f.Jitter = None,
    repeat: f.Repeat = None,
    json: o.Json = False,
) -> None:
    """Fail if a player acts on what a person could not see."""
    from loop.cli.play.output import Scoreboard, show_audit, show_game, show_reviewer
    from loop.players.audit.audit import audit as run_audit
    from loop.players.audit.review import open_reviewer
    from loop.players.bots import limits_for
    from loop.players.folder import open_folder
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.model_setup import ModelFlags
    from loop.players.selection import choose_player, names_a_model
    from loop.players.series import plan_of
    from loop.system.files import write_whole

    playable = load_game(game, api_key_env)
    kind, seeds = playable.settings.kind, range(seed, seed + games)
    if kind == "turns" and ticks is None:
        ticks = min(playable.settings.ticks, _AUDITED_TICKS)
    playable, build = capped(playable, ticks, seconds), build_of(playable, url, "--url")
    if kind == "turns" and names_a_model(playable, player):
        raise BadInput(
            f"{player} gets nothing but the observation, and any player's audit checks that. "
            "Pass --player baseline or --player random"
        )
    limits = limits_for(kind, light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat)
    chosen = choose_player(playable, player, limits=limits)
    if reviewer is None and (base_url or api_key_env or prices):
        raise BadInput("--base-url, --api-key-env and --prices are for a --reviewer. Name one")
    if reviewer is not None and not chosen.path:
        raise BadInput(f"--reviewer reads a player's source, and {player} has none. Remove it")
    plan = {"command": "play audit", "url": build, **plan_of(playable, chosen, seeds)}
    with ExitStack() as stack:
        model = None
        if reviewer is not None:
            flags = ModelFlags(None, usd, ledger, False, base_url, api_key_env, prices)
            model = stack.enter_context(closing(open_reviewer(reviewer, flags)))
            show_reviewer(model)
        folder = stack.enter_context(open_folder(out, None, plan, playable.name, "audit"))
        found = run_audit(playable, build, chosen, seeds, folder, allow or (), model, show_game)
        document = found.as_json() | {"game": playable.name, "player": chosen.name}
        write_whole(folder / "audit.json", f"{dumps(document, indent=2)}\n".encode())
    board = Scoreboard(folder, is_quiet=json, status=found.trouble or int(not found.passed))
    show_audit(board, f"{chosen.name} on {playable.name}", found)
    board.close(document if json else None)
