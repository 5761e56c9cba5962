"""What the `play` commands print."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Exit

from loop.cli.options import print_json, print_lines
from loop.errors import BadInput, NightloopError
from loop.players.audit.audit import Audit
from loop.players.audit.review import Kind
from loop.players.compare import Difference, PlayerComparison
from loop.players.model_player import ModelPlayer, with_flags
from loop.players.results import GameResult, Series
from loop.players.series import why_paused
from loop.players.sweep import SweepPoint
from loop.players.trace import Trace
from loop.players.turns import Paused
from loop.study.text_file import shown_path
from loop.system.text import counted, one_line


def say(text: str) -> None:
    print_lines(text, stderr=True)


def amount(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:.3g}" if abs(value) < 1 else f"{value:,.2f}".rstrip("0").rstrip(".")


@dataclass
class Scoreboard:
    """One command's output. With `is_quiet`, standard output is left to a program."""

    folder: Path
    is_quiet: bool
    paused: str | None = None
    status: int = 0
    advice: str = ""  # on how to resume

    def tell(self, text: str) -> None:
        print_lines(text, stderr=self.is_quiet)

    def add(self, series: Series, game: GameResult, prefix: str = "") -> None:
        series.games.append(game)
        helped = f", {game.substitutions:,} by the baseline" if game.substitutions else ""
        helped += f", {counted(game.by_person, 'move')} by a person" if game.by_person else ""
        end = one_line(game.end) if game.finished else "unfinished"
        end += ", in a person's hands" * game.ended_by_person
        self.tell(
            f"{prefix}seed {game.seed}: score {amount(game.score)} after "
            f"{counted(game.ticks, 'tick')}{helped} ({end})"
        )

    @contextmanager
    def pausing(self) -> Iterator[None]:
        """What has been played is still reported when the rest cannot be."""
        try:
            yield
        except (NightloopError, KeyboardInterrupt) as error:
            if not any(self.folder.rglob("seed-*.json")):
                raise
            if isinstance(error, BadInput):
                say(f"What was played is in {shown_path(self.folder)}")
                raise
            self.paused, self.status = why_paused(error), getattr(error, "exit_status", 1)
            if isinstance(error, Paused):
                self.advice = " (and --on-invalid baseline, to have the baseline make such moves)"

    def sum_up(self, game: str, series: Series, was_watched: bool = False) -> None:
        if scores := series.scores:
            spread = (
                f"mean {amount(series.mean)}, median {amount(series.median)}, from "
                f"{amount(min(scores))} to {amount(max(scores))}, in {len(scores)} games"
            )
            result = spread if len(scores) > 1 else f"score {amount(scores[0])}"
            self.tell(f"{series.label} on {game}: {result}.")
        if series.games:
            decisions = counted(series.total("decisions"), "decision")
            moves = series.total("by_person")
            person = f" and {counted(moves, 'move')} by a person" if moves else ""
            self.tell(f"{decisions} by {series.player}{person}, ${series.total('usd'):.4f}.")
            self._remark(series)
        if was_watched:
            for each in series.games:
                self._link("Replay", each)
        elif series.games:
            self._link("Worst replay" if len(scores) > 1 else "Replay", series.worst)

    def judge(self, series: Series, is_a_gate: bool) -> None:
        """A study needs the score of a policy that dies on what it could not see."""
        if series.games and not series.has_played and not self.paused:
            say(f"No game started: {series.games[0].end.removeprefix('stuck: ')}.")
            self.status = 1
        elif not is_a_gate and series.is_all_substitutions:
            say(f"The baseline made every move, so {series.player} has no score of its own.")
            self.status = 1
        elif is_a_gate and series.deaths.is_unfair:
            self.status = self.status or 1

    def compare(self, comparison: PlayerComparison) -> None:
        floor, candidate, builds = comparison.floor, comparison.candidate, comparison.builds
        table = _table("", "player", "mean", "median", "stuck", "ticks", "cost")
        for side, series in ("floor", floor), ("candidate", candidate):
            totals = (f"{series.total(name):,}" for name in ("stuck", "ticks"))
            cells = (amount(series.mean), amount(series.median), *totals)
            table.add_row(side, Text(one_line(series.label)), *cells, f"${series.total('usd'):.4f}")
        self._print(table)
        if len(builds) > 1:
            table = _table("build", "won", "floor", "candidate", "difference (95% interval)")
            for number, build in enumerate(builds.values(), 1):
                means = (amount(side.mean) for side in (build.floor, build.candidate))
                won = "yes" if build.is_ahead else "no"
                table.add_row(str(number), won, *means, _difference(build.difference, ""))
            self._print(table)
        seeds = len(floor.games) // len(builds)
        difference = _difference(comparison.difference, "95% interval ")
        self.tell(f"\nPaired difference: {difference} over {seeds} seeds.")
        self.tell(f"Builds won: {comparison.builds_won} of {len(builds)}.")
        for series in floor, candidate:
            self._remark(series)
        self._link("The candidate's worst replay", candidate.worst)
        why = comparison.shortfall
        verdict = f"does not clear the floor: {why}" if why else "clears the floor"
        self.tell(f"{candidate.label} {verdict}.")
        self.status = int(bool(why))

    def close(self, document: dict[str, object] | None) -> None:
        """Prints the JSON, if any, and ends the command."""
        if self.paused:
            # One line, since a study names a failed attempt by its last.
            resume = f"--resume {quote(str(shown_path(self.folder)))}{self.advice}"
            say(f"Paused: {self.paused.rstrip('.')}. To go on, repeat the command with {resume}")
        if document is not None:
            print_json(document | {"folder": str(self.folder), "paused": self.paused})
        raise Exit(self.status)

    def _remark(self, series: Series) -> None:
        name, total = series.player, series.total
        if stood_in := total("substitutions"):
            moves = counted(stood_in + total("decisions"), "move")
            self.tell(
                f"The baseline made {stood_in} of {moves}, in place of invalid answers by {name}."
            )
        if stuck := sum(game.stuck and not game.ended_by_person for game in series.games):
            self.tell(f"{name} got stuck in {counted(stuck, 'game')}. A stuck game's score counts.")
        if series.deaths.total:
            self.tell(f"{name}: {series.deaths}.")
        if taken := total("taps_taken"):
            self.tell(f"{counted(taken, 'tap')} by {name} landed on something over the game.")
        errors = dict.fromkeys(error for game in series.games for error in game.errors)
        for error in list(errors)[:3]:
            self.tell(f"As {name} played, the page threw {error}")

    def _link(self, words: str, game: GameResult) -> None:
        self.tell(f"{words}: {game.replay.as_uri()}")

    def _print(self, table: Table) -> None:
        console = Console(stderr=self.is_quiet, highlight=False)
        console.print()
        console.print(table)


def _table(*names: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(names):
        table.add_column(name, justify="left" if index < 2 else "right", overflow="fold")
    return table


def _difference(difference: Difference, words: str) -> str:
    span = difference.interval and words + " to ".join(map(amount, difference.interval))
    return f"{'+' * (difference.mean > 0)}{amount(difference.mean)} ({span or 'no interval'})"


_BAR = 16  # letters, for the best median


def show_sweep(
    board: Scoreboard, title: str, sweep: Mapping[str, Sequence[SweepPoint]], plot: Path
) -> None:
    points = [(name, point) for name, each in sweep.items() for point in each]
    if not points:
        return
    best = max(point.quartiles[1] for _, point in points)
    rows = [("limit", "value", "median", "", "middle half", "stuck", "unseen deaths")]
    for name, point in points:
        (low, median, high), deaths = point.quartiles, point.deaths
        rows.append(
            (
                name if point is sweep[name][0] else "",
                f"{point.value:g}{'*' * point.is_held}",
                amount(median),
                "#" * round(_BAR * median / best) if best > 0 else "",
                f"{amount(low)} to {amount(high)}",
                str(point.stuck),
                f"{deaths.unseen} of {deaths.total}{', unfair' * deaths.is_unfair}",
            )
        )
    board.tell(f"\n{title}. * is the value held while the others vary.\n")
    _tell_rows(board, rows)
    board.tell(f"\nPlot: {plot.as_uri()}")


def show_reviewer(model: ModelPlayer) -> None:
    ledger = model.ledger
    say(
        f"{model.name} will be sent the player's source, the adapter and one screenshot, at "
        f"{model.provider}. ${ledger.spent:.4f} of ${ledger.limit_usd:g} is spent so far. "
        f"{with_flags(model.model.caveat)}".strip()
    )


def show_game(trace: Trace) -> None:
    length = counted(trace.length, "tick")
    say(f"seed {trace.seed}: score {amount(trace.score)} after {length} ({one_line(trace.end)})")


def show_audit(board: Scoreboard, who: str, audit: Audit) -> None:
    rows = []
    for check in audit.checks:
        where = "" if check.seed is None else f"seed {check.seed}, tick {check.tick}: "
        verdict = check.verdict if check.verdict == "pass" else check.verdict.upper()
        rows.append((verdict, one_line(check.name, 60), where + one_line(check.detail, 1000)))
        rows += [("", "", path.as_uri()) for path in check.pictures]
    board.tell("")
    _tell_rows(board, rows)
    if audit.inputs:
        board.tell(f"\nThe player's inputs, model-labelled, for ${audit.usd:.4f}:")
        inputs = sorted(audit.inputs, key=lambda each: get_args(Kind).index(each.kind))
        _tell_rows(board, [(i.kind, one_line(i.name, 40), one_line(i.why)) for i in inputs])
    verdicts = {check.verdict for check in audit.checks}
    if "fail" in verdicts:
        board.tell(f"\n{who} fails the audit.")
    elif "unknown" in verdicts:
        board.tell(f"\n{who} has not passed: a check could not be made.")
    else:
        board.tell(f"\n{who} passes the audit.")


def _tell_rows(board: Scoreboard, rows: Sequence[Sequence[str]]) -> None:
    """Not a Rich table, which would fold a link."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        board.tell("  ".join(map(str.ljust, row, widths)).rstrip())
