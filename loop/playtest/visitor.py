"""Serves a library and visits its games, so that no game can stop the others."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from time import monotonic
from urllib.parse import urlsplit

from loop.browser.pool import Answers, Pool, WorkerLost
from loop.browser.site import Server, Site, is_loopback, serving
from loop.errors import EnvironmentFailure
from loop.kit.vision.ocr import Ocr
from loop.models import key_variables
from loop.playtest.github import TOKEN_VARIABLES
from loop.playtest.oracle import ORACLE, LibraryGame, Oracle
from loop.playtest.play import PromotedTests
from loop.playtest.values import Target, VisitResult, targets_of
from loop.playtest.visit import refuse_mistakes, visit
from loop.study.secrets import Privacy, without
from loop.system.cpu import cores
from loop.system.processes import Shell
from loop.system.text import one_line

_TRIES = 3  # of a visit that the server or the worker spoiled. A game that fails gets one.


class LibraryVisitor:
    def __init__(
        self,
        oracle: Oracle,
        server: Server | None,
        shell: Shell,
        privacy: Privacy,
        workers: int | None,
    ) -> None:
        """It takes over the `shell`, for the games' promoted tests."""
        self._library, self._server, self.privacy = oracle.library, server, privacy
        self._pool, self._ocr, self._retrying = Pool(), Ocr(), threading.Lock()
        # A visit is mostly waiting, so even one core keeps two busy.
        self._threads = ThreadPoolExecutor(workers or min(4, max(2, cores())))
        self._hosts: list[str] | None = None
        if (allowed := self._library.allow_hosts) is not None:
            own = {urlsplit(t.url).netloc for t in self.targets(self._library.games)}
            self._hosts = [*allowed, *sorted(_without_port(place) for place in own if place)]
        self._tests = PromotedTests(oracle.path.parent, shell, self._hosts)

    def targets(self, games: Sequence[LibraryGame]) -> list[Target]:
        port = self._server.port if self._server else ""
        return [target for game in games for target in targets_of(self._library, game, port)]

    def shoot(self, targets: Sequence[Target]) -> Iterator[VisitResult]:
        """In the order in which they end. A mistake in any is raised before the first begins."""
        self._tests.refuse_mistakes(targets)
        try:
            self._pool.run(partial(refuse_mistakes, targets, self._hosts), 0, {})
        except WorkerLost as lost:
            raise EnvironmentFailure(f"the browser's worker {lost}") from None
        for done in as_completed([self._threads.submit(self._shoot, each) for each in targets]):
            yield done.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._pool.close()
        self._tests.close()
        self._threads.shutdown()

    def _shoot(self, target: Target) -> VisitResult:
        began = monotonic()
        for tries in range(1, _TRIES + 1):
            # In turn, or a game that takes the server down would spoil the others' tries too.
            with self._retrying if tries > 1 else nullcontext():
                starts = self._server.starts if self._server else 0
                try:
                    shot = self._tests.played(self._visit(target))
                except WorkerLost as lost:
                    if tries < _TRIES:
                        continue
                    raise EnvironmentFailure(f"the worker for {target} {lost}") from None
                if not (shot.failures and self._server_died(starts)):
                    break
        return self._scrubbed(replace(shot, seconds=monotonic() - began))

    def _visit(self, target: Target) -> VisitResult:
        kept = [VisitResult(target)]
        answers: Answers = {"keep": partial(kept.__setitem__, 0), "read": self._ocr.read}
        try:
            job = partial(visit, target, self._hosts)
            return self._pool.run(job, target.rules.timeout, answers)
        except WorkerLost as lost:
            if not lost.started:
                raise
            hung = f"the page stopped answering for over {target.rules.timeout:g} s"
            return kept[0].cut_short(hung if lost.timed_out else f"the visit {lost}")

    def _server_died(self, starts: int) -> bool:
        """If so it has been started again, by this thread or another."""
        if not self._server:
            return False
        if (trouble := self._server.restart_if_down()) and self._server.starts != starts:
            raise EnvironmentFailure(f"the site went down, and did not start again. {trouble}")
        return self._server.starts != starts

    def _scrubbed(self, shot: VisitResult) -> VisitResult:
        def clean(text: str) -> str:
            return one_line(self.privacy.scrub(text), 900)

        checks = tuple(replace(check, detail=clean(check.detail)) for check in shot.checks)
        outline = self.privacy.scrub(shot.outline)
        return replace(shot, checks=checks, outline=outline, gaps=tuple(map(clean, shot.gaps)))


@contextmanager
def open_visitor(
    oracle: Oracle, env: Mapping[str, str], workers: int | None
) -> Iterator[LibraryVisitor]:
    library = oracle.library
    keys = key_variables(library.vision) | set(TOKEN_VARIABLES)
    privacy = Privacy.of({}, keys, env, None)
    with ExitStack() as stack:
        server, new_shell = None, partial(Shell, without(keys, env), privacy.scrub)
        if library.serve:
            shell = stack.enter_context(closing(new_shell()))
            site, folder = Site(_front_door(library.games)), oracle.path.parent
            server = stack.enter_context(
                serving(site, library.serve, folder, shell, f"{ORACLE}: serve")
            )
        yield stack.enter_context(
            closing(LibraryVisitor(oracle, server, new_shell(), privacy, workers))
        )


def _front_door(games: Sequence[LibraryGame]) -> str:
    """Not a game's own page, whose failure is that game's alone."""
    url = min((g.url for g in games), key=lambda u: ("{port}" not in u, not is_loopback(u)))
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/robots.txt"


def _without_port(place: str) -> str:
    host, colon, port = place.rpartition(":")
    return host if colon and port.isdecimal() else place
