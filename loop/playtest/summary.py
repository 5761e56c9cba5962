"""What each rung says at its end."""

from collections.abc import Mapping, Sequence
from os.path import relpath
from pathlib import Path
from typing import Any

from loop.playtest.gate import GateResult
from loop.playtest.results import SHEET, Results
from loop.playtest.values import VisitResult
from loop.system.text import counted


def rows(shots: Sequence[VisitResult]) -> list[dict[str, object]]:
    return [
        {"game": shot.target.game.name, "mode": shot.target.mode_name}
        | {"check": check.name, "ok": check.ok, "detail": check.detail}
        for shot in shots
        for check in shot.checks
    ]


def of_gate(gated: GateResult) -> list[str]:
    shots, lines = gated.shots, []
    for shot in shots:
        where = f"{shot.target.game.name}, mode {shot.target.mode_name}"
        for check in shot.failures:
            lines.append(f"FAILED {where}, {check.name}: {check.detail}")
            lines.append(f"  screenshot: {_shown(gated.results.screenshot(shot, check))}")
            if shot.target.address not in check.detail:
                lines.append(f"  address: {shot.target.address}")
        if shot.play_log:
            lines.append(f"  pytest's output: {_shown(gated.results.play_log(shot))}")
    games = counted(len({shot.target.game.name for shot in shots}), "game")
    failed = {shot.target.game.name for shot in shots if shot.failures}
    lines.append(f"{len(failed)} of {games} failed, in {counted(len(shots), 'visit')}.")
    return lines + _ending(gated.results, gated.not_covered)


def of_review(found: Mapping[str, Any], results: Results) -> list[str]:
    folder, lines = results.folder, []
    for finding in found["findings"]:
        lines.append(f"FAILED {finding['game']}")
        for problem in finding["problems"]:
            who = "model" if problem["by"] == "model" else problem["rule"]
            lines.append(f"  mode {problem['mode']}, {who}: {problem['detail']}")
            if problem["screenshot"]:
                lines.append(f"    screenshot: {_shown(folder / problem['screenshot'])}")
            if suggestion := problem["suggestion"]:
                lines.append(f"    for the gate, add to `invariants`: {suggestion['condition']}")
                lines.append(f"    {suggestion['tried']}")
    lines += ["not judged: {game}, mode {mode}: {why}".format(**v) for v in found["not_judged"]]
    lines += ["issue {number}, {game}: {action} {url}".format(**i) for i in found["issues"]]
    lines.append(
        f"{counted(len(found['findings']), 'game')} failed, {len(found['passed'])} passed; "
        f"{len(found['not_judged'])} of {counted(len(found['visits']), 'visit')} not judged. "
        f"{found['model']} cost ${found['usd']:.4f}."
    )
    return lines + _ending(results, found["not_covered"])


def _ending(results: Results, not_covered: Sequence[str]) -> list[str]:
    if not results.has_begun:
        return [f"{_shown(results.folder)} still has the last run's results."]
    gaps = (f"- {gap}" for gap in not_covered)
    return [f"Contact sheet: {_shown(results.folder / SHEET)}", "Not covered:", *gaps]


def _shown(path: Path | None) -> str:
    if path is None:
        return "none"
    return str(path.resolve()) if relpath(path).startswith("..") else relpath(path)
