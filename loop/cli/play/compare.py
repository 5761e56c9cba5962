"""`nightloop play compare`."""

import math
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from loop.cli import options as o
from loop.cli.play import flags as f
from loop.errors import BadInput, EnvironmentFailure


def compare(
    game: f.GameName,
    player: Annotated[
        str,
        Option("--player", "--candidate", metavar="NAME", help="The candidate: any player."),
    ] = "baseline",
    floor: Annotated[str, Option(metavar="NAME", help="The player to beat.")] = "random",
    build: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A build to play, or its folder. May be repeated."),
    ] = None,
    games: Annotated[
        int, Option(min=2, metavar="N", help="How many seeds each plays on each build.")
    ] = 21,
    seed: f.FirstSeed = 1,
    margin: Annotated[
        float, Option(help="The lead that must be shown. Below 0, the loss that is allowed.")
    ] = 0,
    every_build: Annotated[
        bool, Option("--every-build", help="The candidate must also win each build.")
    ] = False,
    ticks: f.Ticks = None,
    seconds: f.Seconds = None,
    out: f.Out = None,
    resume: f.Resume = None,
    on_invalid: f.OnInvalid = "pause",
    policy: f.Policy = None,
    floor_policy: Annotated[
        Path | None, Option(metavar="FILE", help="The policy of a floor that is a model.")
    ] = None,
    usd: f.Usd = None,
    ledger: f.LedgerFile = None,
    gateway: f.Gateway = False,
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
    """Fail unless a player beats a floor on the same seeds and builds."""
    from loop.browser.site import Site
    from loop.cli.play.output import Scoreboard, say
    from loop.players.bots import limits_for
    from loop.players.compare import PlayerComparison
    from loop.players.folder import open_folder
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.model_setup import ModelFlags
    from loop.players.results import Series
    from loop.players.runtime import open_runtime
    from loop.players.selection import choose_player, names_a_model
    from loop.players.series import plan_of, play_seed

    playable, seeds = (
        capped(load_game(game, api_key_env), ticks, seconds),
        range(seed, seed + games),
    )
    builds = [build_of(playable, given, "--build") for given in build or ()] or [playable.url]
    if twice := [url for url in builds if builds.count(url) > 1]:
        raise BadInput(f"--build {twice[0]} is given twice. Remove one")
    if not math.isfinite(margin):
        raise BadInput(f"--margin takes a number of points, not {margin}")
    kind = playable.settings.kind
    limits = limits_for(kind, light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat)
    flags = ModelFlags(policy, usd, ledger, gateway, base_url, api_key_env, prices)
    floor_flags = replace(flags, policy=floor_policy)
    if not names_a_model(playable, floor):
        if floor_policy:
            raise BadInput(f"--floor-policy is for a floor that is a model, and {floor} is not")
        floor_flags = ModelFlags()
    elif not names_a_model(playable, player):
        flags = ModelFlags(policy)
    elif floor.partition(":")[0].lower() != player.partition(":")[0].lower():
        floor_flags = ModelFlags(floor_policy, usd, ledger)  # a key must not go to another provider
    with ExitStack() as stack:
        chosen_players = {
            side: stack.enter_context(
                closing(choose_player(playable, name, its, on_invalid, limits))
            )
            for side, name, its in (("floor", floor, floor_flags), ("candidate", player, flags))
        }
        # A build that is down should cost nothing on the builds before it.
        for url in (url for url in builds if url != playable.settings.url and "{port}" not in url):
            if trouble := Site(url).outage_reason():
                raise EnvironmentFailure(f"--build: {trouble}")
        own = {
            "command": "play compare",
            "floor": chosen_players["floor"].identity,
            "build": builds,
        }
        plan = {
            **own,
            "margin": f"{margin:g}",
            **plan_of(playable, chosen_players["candidate"], seeds),
        }
        folder = stack.enter_context(open_folder(out, resume, plan, playable.name, "compare"))
        board = Scoreboard(folder, is_quiet=json)
        series = {side: Series(chosen.name) for side, chosen in chosen_players.items()}
        for model in filter(None, (chosen.model for chosen in chosen_players.values())):
            say(model.notice)
        with board.pausing():
            for number, url in enumerate(builds, 1):
                board.tell(f"Build {number}: {url}")
                with open_runtime(playable, url) as runtime:
                    for each in seeds:
                        for side, chosen in chosen_players.items():
                            kept = partial(board.add, series[side], prefix=f"  {side + ',':10} ")
                            play_seed(
                                runtime, chosen, each, folder / f"build-{number}" / side, kept
                            )
    document: dict[str, object] = {"cleared": False}
    if not board.paused:
        comparison = PlayerComparison(series["floor"], series["candidate"], margin, every_build)
        board.compare(comparison)
        document = comparison.as_json()
    document |= {"game": playable.name, "usd": sum(each.total("usd") for each in series.values())}
    board.close(document | {side: s.as_json() for side, s in series.items()} if json else None)
