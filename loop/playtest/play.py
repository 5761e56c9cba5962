"""The `play` check: a promoted test plays the game, run by pytest as it is in its own CI."""

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit
from xml.etree import ElementTree

from loop.errors import BadInput
from loop.kit import pixels
from loop.kit.promoted.settings import FILE
from loop.playtest.oracle import ORACLE, PLAY, Play
from loop.playtest.values import Check, Target, VisitResult
from loop.system import reaper
from loop.system.processes import Finished, Shell
from loop.system.text import counted, listed, one_line


class PromotedTests:
    def __init__(self, folder: Path, shell: Shell, hosts: Sequence[str] | None) -> None:
        """`folder` is the oracle's."""
        self._folder, self._shell, self._hosts = folder, shell, hosts or ()

    def refuse_mistakes(self, targets: Sequence[Target]) -> None:
        for target in targets:
            if target.rules.play:
                self._locate(target, target.rules.play)

    def played(self, shot: VisitResult) -> VisitResult:
        """With one more check, if the game has a `play`."""
        target, play = shot.target, shot.target.rules.play
        if not play:
            return shot
        if not all(check.ok or check.covered for check in shot.checks):
            return _with(shot, Check(PLAY, False, "not checked: the visit was cut short", False))
        if target.mode and target.mode.enter and not target.mode.play:
            why = "the test does not make the taps that `enter` this mode"
            return _with(shot, Check(PLAY, True, why, covered=False))
        with reaper.scratch() as name:
            out = Path(name)
            ran = self._shell.run(self._command(target, play, out), self._folder, play.timeout)
            picture = next(out.rglob("failure.png"), None)
            played = pixels.jpeg(pixels.picture(picture.read_bytes())) if picture else b""
            check = _verdict(ran, out / "junit.xml", play.test)
        if check.ok:
            return _with(shot, check)
        check = replace(check, detail=f"{check.detail}, at {target.address}")
        return replace(_with(shot, check), played=played, play_log=ran.stdout + ran.stderr)

    def close(self) -> None:
        self._shell.close()

    def _locate(self, target: Target, play: Play) -> tuple[Path, Path]:
        """The test's folder, and that of its kit, which in a suite is above it."""
        test = (self._folder / play.test).resolve()
        test = test.parent if test.is_file() else test
        kit = next((p for p in (test, *test.parents) if (p / "kit" / "promoted").is_dir()), None)
        if kit and (test / FILE).is_file():
            return test, kit
        inside = sorted(path.parent.name for path in test.glob(f"*/{FILE}"))
        advice = f"Name one of its folders: {listed(inside)}" if inside else ""
        raise BadInput(
            f"{ORACLE}: {target}: play: {play.test} is not a promoted test. "
            + (advice or "Name a folder that `nightloop promote` wrote, starting from the oracle's")
        )

    def _command(self, target: Target, play: Play, out: Path) -> str:
        test, kit = self._locate(target, play)
        url = urljoin(target.url, play.url.replace("{mode}", quote(target.mode_name)))
        words = [sys.executable, "-B", "-P", "-m", "pytest", str(test), "-x", "-q", "--tb=short"]
        words += ["-c", os.devnull, f"--rootdir={kit}", f"--confcutdir={kit}"]
        words += ["-p", "no:cacheprovider", "-p", "loop.playtest.play_plugin", f"--game-url={url}"]
        words += [f"--junitxml={out / 'junit.xml'}", f"--output={out / 'output'}"]
        words += [f"--game-host={host}" for host in self._hosts]
        if (site := urlsplit(url)).netloc:  # the test then starts no server, and its judge moves
            words.append(f"--base-url={site.scheme}://{site.netloc}")
        return shlex.join(words)


def _with(shot: VisitResult, check: Check) -> VisitResult:
    return replace(shot, checks=(*shot.checks, check))


def _verdict(ran: Finished, junit: Path, test: str) -> Check:
    if ran.overrun:
        return Check(PLAY, False, f"{test} {ran.overrun}")
    cases = list(ElementTree.parse(junit).iter("testcase")) if junit.exists() else []
    for case in cases:
        for tag, outcome in (("failure", "failed"), ("error", "could not start")):
            if (found := case.find(tag)) is not None:
                seed = case.find(".//property[@name='seed']")
                outcome += "" if seed is None else f" on seed {seed.get('value')}"
                why = one_line(found.get("message", "").removeprefix("AssertionError: "), 500)
                return Check(PLAY, False, f"{test} {outcome}: {why.rstrip('.')}")
    if ran.status or not cases:
        last = (ran.stderr.strip() or ran.stdout.strip()).rpartition("\n")[2]
        return Check(PLAY, False, f"pytest could not run {test}: {one_line(last)}")
    if skipped := [each for case in cases for each in case.iter("skipped")]:
        return Check(PLAY, True, f"{test} was skipped: {skipped[0].get('message')}", covered=False)
    return Check(PLAY, True, f"{test} passed on {counted(len(cases), 'seed')}")
