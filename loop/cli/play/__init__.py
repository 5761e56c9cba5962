"""`nightloop play GAME`, and the commands under `play`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer
from typer.core import TyperGroup

from loop.cli import options as o
from loop.cli.play import audit, compare, sweep
from loop.cli.play import flags as f
from loop.errors import BadInput

_ITSELF = "GAME"


def play(
    game: f.GameName,
    player: f.PlayerName = "baseline",
    games: f.Games = 1,
    seed: f.FirstSeed = 1,
    ticks: f.Ticks = None,
    seconds: f.Seconds = None,
    url: f.Url = None,
    out: f.Out = None,
    resume: f.Resume = None,
    watch: Annotated[
        bool, Option("--watch", help="Serve a page on which to watch, step and interrupt.")
    ] = False,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="For --watch. [default: a free one]")
    ] = None,
    on_invalid: f.OnInvalid = "pause",
    policy: f.Policy = None,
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
    metric: Annotated[
        bool, Option("--metric", help="Print `METRIC score=MEAN`, for a study to read.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Let a bot or a model play a game, and keep a trace and a replay of each seed."""
    from loop.cli.play.output import Scoreboard, say
    from loop.players.bots import limits_for
    from loop.players.folder import open_folder, unused_stem, write_game
    from loop.players.manifest import build_of, capped, load_game
    from loop.players.model_setup import ModelFlags
    from loop.players.results import Series
    from loop.players.runtime import open_runtime
    from loop.players.selection import choose_player
    from loop.players.series import plan_of, play_seed
    from loop.players.trace import Trace

    if json and metric:
        raise BadInput("--json and --metric both need standard output. Pass one of them")
    if watch and (games > 1 or resume or metric):
        raise BadInput("--watch shows one game at a time. Remove --games, --resume and --metric")
    if port is not None and not watch:
        raise BadInput("--port is for --watch. Add that, or remove --port")
    playable = capped(load_game(game, api_key_env), ticks, seconds)
    build, seeds = build_of(playable, url, "--url"), range(seed, seed + games)
    kind = playable.settings.kind
    limits = limits_for(kind, light=light, reaction=reaction, lag=lag, jitter=jitter, repeat=repeat)
    flags = ModelFlags(policy, usd, ledger, gateway, base_url, api_key_env, prices)
    with closing(choose_player(playable, player, flags, on_invalid, limits)) as chosen:
        plan: dict[str, object] = {"command": "play --watch" if watch else "play", "url": build}
        plan |= plan_of(playable, chosen, seeds)
        series = Series(chosen.name)
        with open_folder(out, resume, plan, playable.name, chosen.name) as folder:
            board = Scoreboard(folder, is_quiet=json or metric)
            if chosen.model:
                say(chosen.model.notice)

            def keep(trace: Trace) -> Path:
                board.add(series, write_game(trace, playable, unused_stem(folder, trace.seed)))
                return series.games[-1].replay

            if watch:
                from loop.players.watch import game_thread

                with suppress(KeyboardInterrupt), open_runtime(playable, build) as runtime:
                    game_thread.watch(runtime, chosen, seed, port or 0, keep, say)
            else:
                with board.pausing(), open_runtime(playable, build) as runtime:
                    for each in seeds:
                        play_seed(runtime, chosen, each, folder, lambda r: board.add(series, r))
    board.sum_up(playable.name, series, was_watched=watch)
    if not watch:
        board.judge(series, is_a_gate=not metric)
    if metric and not board.status:
        print(f"METRIC score={series.mean}")
        for name in ("ticks", "stuck", "substitutions", "usd"):
            print(f"METRIC {name}={series.total(name)}")
    board.close(series.as_json() | {"game": playable.name} if json else None)


class _Group(TyperGroup):
    """Whatever does not start with a command's name is `play GAME`."""

    def make_context(self, info_name: str | None, args: list[str], *rest: Any, **more: Any) -> Any:
        names = [name for name in self.commands if name != _ITSELF]
        if args and args[0] in names:
            return super().make_context(info_name, args, *rest, **more)
        itself = self.commands[_ITSELF]
        lines = (f"  {name:8} {self.commands[name].get_short_help_str(68)}" for name in names)
        itself.epilog = "\n".join(["\b", "Commands, as in `nightloop play compare GAME`:", *lines])
        return itself.make_context(info_name, args, *rest, **more)


app = Typer(cls=_Group, help="Let a bot or a model play a game.", rich_markup_mode=None)
app.command(_ITSELF, hidden=True, no_args_is_help=True)(play)
app.command()(compare.compare)
app.command()(sweep.sweep)
app.command()(audit.audit)
