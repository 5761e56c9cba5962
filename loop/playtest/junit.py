"""The gate's checks as JUnit XML: a suite a game, and a case for each check in each mode."""

from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from loop.playtest.values import Check, VisitResult
from loop.system.text import printable


def junit(
    shots: Sequence[VisitResult], screenshot: Callable[[VisitResult, bool], Path | None]
) -> bytes:
    root = Element("testsuites", _counts(shots), name="playtest")
    for game, group in groupby(shots, lambda shot: shot.target.game.name):
        modes = list(group)
        suite = SubElement(root, "testsuite", _counts(modes), name=_legal(game))
        for shot in modes:
            for check in shot.checks:
                _add_case(suite, shot, check, screenshot(shot, check.after_tap))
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
