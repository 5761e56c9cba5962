"""What `play sweep` and `play audit` print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from loop.cli.scores import Scoreboard, amount, say
from loop.players.audit.audit import Audit
from loop.players.audit.review import Kind
from loop.players.model_player import ModelPlayer, with_flags
from loop.players.sweep import SweepPoint
from loop.players.trace import Trace
from loop.system.text import counted, one_line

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
