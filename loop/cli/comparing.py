"""`nightloop play compare`."""

import math
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from loop.cli import model_flags as m
from loop.cli import options as o
from loop.cli import play_flags as p
from loop.errors import BadInput, EnvironmentFailure


def compare(
    game: p.GameName,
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
    seed: p.FirstSeed = 1,
    margin: Annotated[
        float, Option(help="The lead that must be shown. Below 0, the loss that is allowed.")
    ] = 0,
    every_build: Annotated[
        bool, Option("--every-build", help="The candidate must also win each build.")
    ] = False,
    ticks: p.Ticks = None,
    seconds: p.Seconds = None,
    out: p.Out = None,
    resume: p.Resume = None,
    on_invalid: p.OnInvalid = "pause",
    policy: m.Policy = None,
    floor_policy: Annotated[
        Path | None, Option(metavar="FILE", help="The policy of a floor that is a model.")
    ] = None,
    usd: m.Usd = None,
    ledger: m.LedgerFile = None,
    gateway: m.Gateway = False,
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
    """Fail unless a player beats a floor on the same seeds and builds."""
    from loop.browser.site import Site
    from loop.cli.scores import Scoreboard, say
    from loop.players.compare import PlayerComparison
    from loop.players.entrant import enter, names_a_model
    from loop.players.folder import open_folder
    from loop.players.hiring import Terms
    from loop.players.limits import limits_for
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.results import Series
    from loop.players.series import plan_of, play_seed
    from loop.players.stage import open_stage

    chosen, seeds = capped(load_game(game, api_key_env), ticks, seconds), range(seed, seed + games)
    builds = [build_of(chosen, given, "--build") for given in build or ()] or [chosen.url]
    if twice := [url for url in builds if builds.count(url) > 1]:
        raise BadInput(f"--build {twice[0]} is given twice. Remove one")
    if not math.isfinite(margin):
        raise BadInput(f"--margin takes a number of points, not {margin}")
    limits = limits_for(
        chosen.settings.kind, light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat
    )
    terms = Terms(policy, usd, ledger, gateway, base_url, api_key_env, prices)
    floor_terms = replace(terms, policy=floor_policy)
    if not names_a_model(chosen, floor):
        if floor_policy:
            raise BadInput(f"--floor-policy is for a floor that is a model, and {floor} is not")
        floor_terms = Terms()
    elif not names_a_model(chosen, player):
        terms = Terms(policy)
    elif floor.partition(":")[0].lower() != player.partition(":")[0].lower():
        floor_terms = Terms(floor_policy, usd, ledger)  # a key must not go to another provider
    with ExitStack() as stack:
        entrants = {
            side: stack.enter_context(closing(enter(chosen, name, its, on_invalid, limits)))
            for side, name, its in (("floor", floor, floor_terms), ("candidate", player, terms))
        }
        # A build that is down should cost nothing on the builds before it.
        for url in (url for url in builds if url != chosen.settings.url and "{port}" not in url):
            if trouble := Site(url).outage_reason():
                raise EnvironmentFailure(f"--build: {trouble}")
        own = {"command": "play compare", "floor": entrants["floor"].identity, "build": builds}
        plan = {**own, "margin": f"{margin:g}", **plan_of(chosen, entrants["candidate"], seeds)}
        folder = stack.enter_context(open_folder(out, resume, plan, chosen.name, "compare"))
        board = Scoreboard(folder, is_quiet=json)
        series = {side: Series(entrant.name) for side, entrant in entrants.items()}
        for model in filter(None, (entrant.model for entrant in entrants.values())):
            say(model.notice)
        with board.pausing():
            for number, url in enumerate(builds, 1):
                board.tell(f"Build {number}: {url}")
                with open_stage(chosen, url) as stage:
                    for each in seeds:
                        for side, entrant in entrants.items():
                            kept = partial(board.add, series[side], prefix=f"  {side + ',':10} ")
                            play_seed(stage, entrant, each, folder / f"build-{number}" / side, kept)
    document: dict[str, object] = {"cleared": False}
    if not board.paused:
        comparison = PlayerComparison(series["floor"], series["candidate"], margin, every_build)
        board.compare(comparison)
        document = comparison.as_json()
    document |= {"game": chosen.name, "usd": sum(each.total("usd") for each in series.values())}
    board.close(document | {side: s.as_json() for side, s in series.items()} if json else None)
