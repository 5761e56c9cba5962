"""One cold visit to one game in one mode. It runs in a worker process."""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from playwright.sync_api import Error, Page

from loop.browser.chromium import new_context
from loop.browser.context import WorkerContext
from loop.errors import BadInput
from loop.kit.browser import new_page
from loop.kit.canvas import prepare
from loop.kit.clock import Loading
from loop.kit.regions import WHOLE
from loop.playtest import screen
from loop.playtest.board import check_board, check_webgl, is_flat
from loop.playtest.dock import NOTICEABLE, DockControl, DockWatch, find_controls, missing, was_taken
from loop.playtest.oracle import BUILTINS, ORACLE
from loop.playtest.page_checks import ErrorsCheck, Invariants
from loop.playtest.screen import Waiting
from loop.playtest.start import (
    HIDES_THE_BOARD,
    FirstScreen,
    all_disabled,
    first_screen,
    ways_to_start,
)
from loop.playtest.values import Check, Target, VisitResult
from loop.system.text import one_line

_PHONE = Path(__file__).with_name("phone.js").read_text()
_ANSWER_SECONDS = 0.25, 1  # the least and the most that a tap is given to go wrong in
_DEVICE = f"{ORACLE}: device"
_BAD_IMAGE = "bad image "
_NOBODY_THERE = re.compile(r"ERR_(CONNECTION|NAME|ADDRESS|INTERNET|PROXY|TUNNEL)_")


def visit(target: Target, hosts: Sequence[str] | None, worker: WorkerContext) -> VisitResult:
    rules = target.rules
    phone = worker.device(rules.device, _DEVICE) | {"has_touch": True}
    with closing(new_context(worker.browser(hosts), rules.viewport, phone)) as context:
        worker.start_clock()
        prepare(context)
        page = new_page(context, [_PHONE], rules.timeout * 1000)
        return _Visit(page, target, hosts, worker).run()


def refuse_mistakes(
    targets: Sequence[Target], hosts: Sequence[str] | None, worker: WorkerContext
) -> None:
    """Those that only a browser can find, which would else be filed as faults of the games."""
    selectors: dict[str, str] = {}  # with where each is first set
    for target in targets:
        rules = target.rules
        worker.device(rules.device, _DEVICE)
        named = [("board", rules.board), ("dock", rules.dock), ("tap", rules.tap)]
        named += [("enter", each) for each in (target.mode.enter if target.mode else ())]
        for setting, place in [*named, *(("visible", e.visible) for e in target.invariants)]:
            if isinstance(place, str):
                selectors.setdefault(place, f"{ORACLE}: {target}: {setting}")
    with closing(worker.browser(hosts).new_page()) as page:
        for selector, where in selectors.items():
            try:
                page.locator(selector).count()
            except Error as error:
                why = _reason(error)
                raise BadInput(f"{where}: `{selector}` is not a selector. {why}") from None


class _Visit:
    def __init__(
        self, page: Page, target: Target, hosts: Sequence[str] | None, worker: WorkerContext
    ) -> None:
        self._page, self._target, self._rules, self._worker = page, target, target.rules, worker
        self._expected = target.mode.expect if target.mode else ()
        self._wait, self._loading = Waiting(page, worker.start_clock), Loading(page)
        self._errors_check = ErrorsCheck(page, self._rules.ignore, hosts)
        self._invariants = Invariants(page, target, worker)
        self._heard: set[str] = set()
        page.context.expose_function("__nightloopHeard", lambda news: self._hear(str(news)))
        self._needs_click = self._is_disabled = False
        self._first_screen: FirstScreen | None = None
        self._shot, self._tapped, self._is_flat = VisitResult(target), "", False
        self._checks = {"dock": Check("dock", True, "no `dock` is set", covered=False)}
        self._gaps: list[str] = []

    def run(self) -> VisitResult:
        try:
            reply = self._page.goto(self._target.url, wait_until="commit")
        except Error as error:
            why = _reason(error).partition(" at ")[0]
            shot = replace(self._shot, unreachable=bool(_NOBODY_THERE.search(why)))
            return shot.cut_short(f"the page did not load: {why}")
        try:
            if reply and reply.status >= 400:
                self._wait_for_files()
                shot = replace(self._shot, before=screen.photograph(self._page))
                return shot.cut_short(f"the page answered {reply.status}")
            self._play()
        except Error as error:
            self._keep()
            return self._shot.cut_short(f"the visit broke off: {_reason(error)}")
        return self._result()

    def _hear(self, news: str) -> None:
        if news.startswith(_BAD_IMAGE):
            self._errors_check.image_failed(news.removeprefix(_BAD_IMAGE))
        else:
            self._heard.add(news)

    def _play(self) -> None:
        rules, enter = self._rules, self._target.mode.enter if self._target.mode else ()
        self._wait_for_files()
        self._wait.until(self._take_first_picture, 0)
        self._wait_for_the_loader()
        problem = ""
        # The tap that enters a mode could dismiss a prompt, so the cold screen comes first.
        if enter and self._wait.until(lambda: self._controls(enter[0]), rules.grace):
            self._watch_dock(menu=next(iter(self._controls(enter[0])), None))
        for selector in enter:
            problem = problem or self._enter(selector)
        self._wait.until(lambda: screen.find(self._page, rules.board), rules.grace)
        self._wait_for_a_control()
        self._watch_dock()
        self._wait.until(lambda: self._examine(problem), 0 if problem else rules.grace)
        self._wait.until(self._note_a_hidden_board, 0)
        self._keep(outline=screen.outline(self._page))
        self._tap()
        self._check_the_start()
        self._wait.until(self._look_after_the_tap, rules.grace)

    def _wait_for_files(self) -> None:
        """A page that polls is never quiet, so once it has loaded it gets only the grace."""
        ready, seconds = "document.readyState === 'complete'", self._rules.timeout
        if not self._wait.until(lambda: self._page.evaluate(ready), seconds):
            self._errors_check.add(f"the page was still loading after {seconds:g} s")
        if not self._wait.until(self._is_quiet, self._rules.grace):
            self._gaps.append("files were still loading when it was checked")

    def _wait_for_the_loader(self) -> None:
        began = last_seen = time.monotonic()

        def has_gone() -> bool:
            nonlocal last_seen
            looked = time.monotonic()
            self._first_screen = first_screen(self._page, self._rules.board, self._worker)
            last_seen = looked if self._first_screen else last_seen
            return not self._first_screen

        if "board" in self._rules.skip or not self._wait.until(has_gone, self._rules.timeout):
            return
        if last_seen - began > NOTICEABLE:
            self._gaps.append(f"it showed a loader for {last_seen - began:.0f} s")

    def _wait_for_a_control(self) -> None:
        """A `tap` may be what enables the dock, so then it is the one to wait for."""
        page, rules = self._page, self._rules
        if "dock" not in rules.skip:
            place, seconds = rules.tap or rules.dock, 0 if self._first_screen else rules.timeout
            self._wait.until(lambda: not all_disabled(page, place, rules), seconds)
            self._wait.until(self._has_a_control, 0)

    def _has_a_control(self) -> bool:
        self._is_disabled = all_disabled(self._page, self._rules.dock, self._rules)
        return not self._is_disabled

    def _check_the_start(self) -> None:
        """After the tap, which may dismiss a title screen, and may bring up a loader."""
        rules, checks, before = self._rules, self._checks, self._first_screen

        def is_past_it() -> bool:
            now = self._first_screen = first_screen(self._page, rules.board, self._worker)
            return not (now and (now.is_loader or now == before))

        seconds = rules.grace if before else rules.timeout
        if "board" not in rules.skip and not self._wait.until(is_past_it, seconds):
            assert self._first_screen
            stuck = f"the game is stuck on its loader: after {rules.timeout:g} s"
            stuck += f", {self._first_screen.words}. If it is only slow, raise `timeout`"
            checks["board"] = Check("board", False, stuck, after_tap=not before)
        is_due = self._is_disabled and checks["dock"].ok
        if is_due and not self._wait.until(self._has_a_control, rules.grace):
            tap = f", and a tap on {self._tapped} enabled none" if self._tapped else ""
            checks["dock"] = Check("dock", False, f"every control is disabled{tap}")

    def _is_quiet(self) -> bool:
        return not self._loading.goes_on(self._page.main_frame)

    def _take_first_picture(self) -> bool:
        self._keep(before=screen.photograph(self._page))
        return True

    def _watch_dock(self, menu: DockControl | None = None) -> None:
        rules, checks = self._rules, self._checks
        if rules.dock is None or "dock" in rules.skip:
            self._wait.pause(rules.watch)
        elif checks["dock"].ok:
            watch = DockWatch(self._page, rules.dock, rules, self._wait)
            checks["dock"] = watch.check(menu)
            self._gaps += watch.gaps
            if dialogs := self._errors_check.dialogs:
                checks["dock"] = Check("dock", False, f'a browser dialog says "{dialogs[0]}"')
            if not checks["dock"].ok:
                self._wait.until(self._take_first_picture, 0)

    def _enter(self, selector: str) -> str:
        """Why the mode could not be entered, or ""."""
        problem = ""

        def tapped() -> bool:
            nonlocal problem
            control = next(iter(self._controls(selector)), None)
            problem = control.obstacle() if control else missing(selector, self._rules)
            if control and not problem:
                control.tap()
            return not problem

        if not self._wait.until(tapped, self._rules.grace):
            return f"it cannot be entered: {problem}"
        self._wait.pause(_ANSWER_SECONDS[0])
        self._wait_for_files()
        self._wait_for_the_loader()
        return ""

    def _examine(self, problem: str) -> bool:
        page, rules, checks = self._page, self._rules, self._checks
        picture = screen.photograph(page)
        if checks["dock"].ok:  # else the picture of what covered it stands
            self._keep(before=picture)
        all_hold = self._invariants.sample(picture, after_tap=False)
        board = screen.find(page, rules.board)
        checks["board"] = check_board(page, board, rules)
        checks["webgl"] = check_webgl(page, board, rules.webgl)
        self._is_flat = bool(board and checks["board"].ok and is_flat(page, board))
        if self._is_flat and rules.drawn:
            checks["board"] = Check("board", False, "it is one flat colour, and `drawn` is set")
        if not board:
            problem = problem or "no board is shown"
        elif self._is_flat:
            problem = problem or "the board is one flat colour"
        checks["modes"] = Check("modes", not problem, problem or "the board shows a picture")
        if not self._target.mode:
            checks["modes"] = Check("modes", True, "no modes are listed", covered=False)
        due = {"board", "webgl", "modes"} - set(rules.skip)
        return all_hold and all(checks[name].ok for name in due)

    def _note_a_hidden_board(self) -> bool:
        """Behind a title screen or a menu. A loader is for `_check_the_start`."""
        is_due = self._checks["board"].ok and not self._first_screen
        for board in find_controls(self._page, WHOLE, self._rules.board):
            if is_due and (veil := board.veil(HIDES_THE_BOARD)):
                self._gaps.append(f"whether the game gets past its first screen: {veil}")
        return True

    def _tap(self) -> None:
        rules, wait = self._rules, self._wait
        self._invariants.before_tap()
        if not wait.until(self._tap_a_control, rules.grace if self._checks["dock"].ok else 0):
            if rules.tap:
                self._errors_check.add(f"`tap`: {missing(rules.tap, rules)} that can be tapped")
            self._gaps.append("nothing could be tapped")
            return
        least, most = _ANSWER_SECONDS
        wait.pause(max(least, min(rules.watch, most)))
        wait.until(self._is_quiet, rules.grace)
        dock = self._checks["dock"]
        is_due = dock.ok and dock.covered and (rules.tap or not self._is_disabled)
        if is_due and not wait.until(self._tap_arrived, rules.grace):
            self._checks["dock"] = Check(
                "dock", False, f"a real tap never reached {self._tapped}", after_tap=True
            )

    def _tap_a_control(self) -> bool:
        rules = self._rules
        controls = find_controls(self._page, rules.tap or rules.dock or WHOLE, rules.board)
        if self._is_disabled and not rules.tap:
            controls = ways_to_start(self._page, rules.board)
        for control in sorted(controls, key=lambda each: each.is_link):  # a link leaves the game
            if control.geometry.shows(*control.spots[0]) and not control.is_disabled:
                self._tapped, self._errors_check.was_tapped = control.name, True
                self._heard &= {"context lost"}
                self._needs_click = control.needs_click
                self._keep()
                control.tap()
                return True
        return False

    def _tap_arrived(self) -> bool:
        return not was_taken(self._heard, self._needs_click)

    def _look_after_the_tap(self) -> bool:
        self._keep(after=screen.photograph(self._page))
        if self._checks["webgl"].ok and "context lost" in self._heard:
            self._checks["webgl"] = Check(
                "webgl", False, "a canvas lost its WebGL context", after_tap=True
            )
        return self._invariants.sample(self._shot.after, after_tap=True)

    def _result(self) -> VisitResult:
        rules, checks, errors_check = self._rules, self._checks, self._errors_check
        checks["errors"] = errors_check.check(self._tapped)
        unmet = [check for check in self._invariants.checks(self._expected) if not check.ok]
        if checks["modes"].ok and unmet:
            checks["modes"] = replace(unmet[0], name="modes")
        for name in rules.skip:
            checks[name] = Check(name, True, "the oracle skips it", covered=False)
        if self._is_flat and not (rules.drawn or self._target.mode):
            self._gaps.append("the board is one flat colour, which fails only with `drawn: true`")
        self._gaps += [
            f"errors that match /{pattern}/ were ignored" for pattern in errors_check.ignored
        ]
        self._gaps += [
            f"allow_hosts kept it from {place}" for place in sorted(errors_check.blocked)
        ]
        found = [*(checks[name] for name in BUILTINS), *self._invariants.checks(rules.invariants)]
        return replace(self._shot, checks=tuple(found), gaps=tuple(dict.fromkeys(self._gaps)))

    def _controls(self, selector: str) -> list[DockControl]:
        return find_controls(self._page, selector, self._rules.board)

    def _keep(self, **found: Any) -> None:
        """The parent holds on to it, in case the page hangs."""
        so_far = (*self._checks.values(), self._errors_check.check(self._tapped))
        due = tuple(check for check in so_far if check.name not in self._rules.skip)
        self._shot = replace(self._shot, checks=due, **found)
        self._worker.keep(self._shot)


def _reason(error: Error) -> str:
    line = error.message.partition("\n")[0]
    return one_line(line.partition(": ")[2] or line)
