"""The rung that blocks merges: the oracle's settings, with no model and no key.

Its checks are written as JUnit XML: a suite a game, and a case for each check in each mode.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from loop.playtest.coverage import not_covered
from loop.playtest.oracle import Oracle
from loop.playtest.results import FOLDER, JUNIT, Results, open_results, visit_json
from loop.playtest.values import Check, Target, VisitResult
from loop.playtest.visitor import LibraryVisitor, open_visitor
from loop.system.files import write_whole
from loop.system.text import printable

Say = Callable[[str], None]


@dataclass(frozen=True)
class GateOptions:
    """What either rung is asked to do."""

    oracle: Oracle
    games: Sequence[str]  # none for all
    out: Path | None
    workers: int | None
    env: Mapping[str, str]
    say: Say

    def folder(self, rung: str) -> Path:
        return self.out or self.oracle.path.parent / FOLDER / rung


@dataclass(frozen=True)
class GateResult:
    shots: list[VisitResult]
    not_covered: list[str]
    results: Results


def run_gate(options: GateOptions, junit_path: Path | None = None) -> GateResult:
    games = options.oracle.library.chosen(options.games)
    shots: list[VisitResult] = []
    with open_results(options.folder("gate"), "gate") as results:
        if junit_path:
            junit_path.unlink(missing_ok=True)  # or CI could publish the last run's
        with open_visitor(options.oracle, options.env, options.workers) as visitor:
            targets = visitor.targets(games)
            try:
                for shot in shoot_all(visitor, targets, results, options.say):
                    shots.append(shot)  # one by one, so that an interrupt keeps them
            finally:
                shots = in_order(shots, targets)
                gaps = not_covered(options.oracle, shots, by_model=False)
                visits = [visit_json(shot) for shot in shots]
                results.write(
                    {"complete": len(shots) == len(targets), "visits": visits, "not_covered": gaps}
                )
        if junit_path or results.has_begun:
            write_whole(junit_path or results.folder / JUNIT, junit(shots, results.screenshot))
    return GateResult(shots, gaps, results)


def shoot_all(
    visitor: LibraryVisitor, targets: Sequence[Target], results: Results, say: Say
) -> Iterator[VisitResult]:
    total = str(len(targets))
    for done, shot in enumerate(visitor.shoot(targets), 1):
        results.keep(shot)
        failed = ", ".join(check.name for check in shot.failures)
        outcome = f"FAILED {failed}" if failed else "ok"
        say(f"[{done:>{len(total)}}/{total}] {shot.target}: {outcome} ({shot.seconds:.1f} s)")
        yield shot


def in_order(shots: Sequence[VisitResult], targets: Sequence[Target]) -> list[VisitResult]:
    places = {target.stem: place for place, target in enumerate(targets)}
    return sorted(shots, key=lambda shot: places[shot.target.stem])


def nobody_answered(shots: Sequence[VisitResult]) -> bool:
    """Then the fault is the site's or the network's, and no game's."""
    return all(shot.unreachable for shot in shots)


def junit(
    shots: Sequence[VisitResult], screenshot: Callable[[VisitResult, Check], Path | None]
) -> bytes:
    root = Element("testsuites", _counts(shots), name="playtest")
    for game, group in groupby(shots, lambda shot: shot.target.game.name):
        modes = list(group)
        suite = SubElement(root, "testsuite", _counts(modes), name=_legal(game))
        for shot in modes:
            for check in shot.checks:
                _add_case(suite, shot, check, screenshot(shot, check))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _add_case(suite: Element, shot: VisitResult, check: Check, picture: Path | None) -> None:
    case = SubElement(
        suite,
        "testcase",
        classname=_legal(f"{shot.target.game.name}.{shot.target.mode_name}"),
        name=_legal(check.name),
        time=f"{shot.seconds / len(shot.checks):.3f}",
    )
    if not check.covered:
        SubElement(case, "skipped", message=_legal(check.detail))
    elif not check.ok:
        words = f"{shot.target}: {check.name}: {check.detail}\nScreenshot: {picture or 'none'}"
        SubElement(case, "failure", message=_legal(check.detail)).text = _legal(words)
        if picture:  # as Jenkins and GitLab look for it
            SubElement(case, "system-out").text = _legal(f"[[ATTACHMENT|{picture}]]")


def _counts(shots: Sequence[VisitResult]) -> dict[str, str]:
    return {
        "tests": str(sum(len(shot.checks) for shot in shots)),
        "failures": str(sum(len(shot.failures) for shot in shots)),
        "errors": "0",
        "skipped": str(sum(not check.covered for shot in shots for check in shot.checks)),
        "time": f"{sum(shot.seconds for shot in shots):.3f}",
    }


def _legal(text: str) -> str:
    return printable(text).translate({0xFFFE: None, 0xFFFF: None})
