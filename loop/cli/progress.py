"""Shows a run: a live line on a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from loop.cli.log import COLOURS
from loop.records import Certificate, Outcome, Record
from loop.referee.history import History
from loop.referee.score import Score
from loop.referee.wording import certificate_status, plain
from loop.system.listener import Listener
from loop.system.text import counted, one_line

_SILENCE = 60  # seconds, after which a log says that attempts are still being made
_MARKS = {"pass": ("✓", "green"), "fail": ("✗", "red"), "void": ("?", "magenta")}
_WITH_DEAD_INPUT = {"failed": "pass", "returned": "fail", "stopped": "fail"}  # it should fail


def _mark(outcome: Outcome) -> tuple[str, str]:
    if outcome.mutant and outcome.status != "void":  # it should fail
        return _MARKS["pass" if outcome.status == "fail" or outcome.breaches else "fail"]
    return _MARKS[
        _WITH_DEAD_INPUT.get(outcome.ending, "void") if outcome.ending else outcome.status
    ]


class Progress(Listener):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._spinner = Spinner("dots")
        self._what, self._wanted = "starting", 0
        self._spoke = time.monotonic()
        self._outcomes: dict[str, list[Outcome]] = {}
        self._standing: Callable[[], tuple[History, float]] = lambda: (History(), 0)

    def follow(self, standing: Callable[[], tuple[History, float]]) -> None:
        self._standing = standing

    def say(self, text: str) -> None:
        self._print(Text(one_line(text, 1000)))

    def doing(self, what: str, attempts: int = 0) -> None:
        self._what, self._wanted, self._outcomes = one_line(what), attempts, {}
        if not self._console.is_terminal:
            self.say(f"{what} ({counted(attempts, 'attempt')})" if attempts else what)

    def attempted(self, outcome: Outcome, rival: bool) -> None:
        side = "control" if outcome.dead_from else "champion's attempts" if rival else "attempts"
        side = "mutants" if outcome.mutant else side
        self._outcomes.setdefault(side, []).append(outcome)
        if outcome.status == "void":
            self.say(f"void attempt: {outcome.error}")
        elif not self._console.is_terminal and time.monotonic() - self._spoke > _SILENCE:
            counts = (f"{name} {len(outcomes)}" for name, outcomes in self._outcomes.items())
            self.say(f"so far: {', '.join(counts)}")

    def recorded(self, entry: Record | Certificate) -> None:
        if isinstance(entry, Record) and entry.verdict == "baseline" and entry.why:
            self.say(entry.why)
        if isinstance(entry, Certificate):
            word, colour = certificate_status(entry), "green" if entry.granted else "red"
            head = Text(f"certificate {word} for {entry.champion:03}", f"bold {colour}")
        else:
            style = f"bold {COLOURS.get(entry.verdict, 'blue')}"
            head = Text.assemble(
                (f"{entry.verdict} {entry.number:03}", style), f": {entry.summary}"
            )
        usd = self._standing()[1]
        spend = f" ${usd:.2f} so far." if usd else ""
        control = entry.control.news(entry.reason) if isinstance(entry, Record) else ""
        result = one_line(plain(f"{entry.reason} {control}"), 2000)
        self._print(head + Text(f" | {result}{spend}", "dim"))
        if isinstance(entry, Record) and entry.remark:
            self.say(entry.remark)

    def __rich__(self) -> RenderableType:
        history, usd = self._standing()
        self._spinner.update(text=Text(self._what))
        parts = []
        for side, outcomes in list(self._outcomes.items()):
            wanted = f"/{self._wanted}" if self._wanted and side == "attempts" else ""
            marks = Text.assemble(*map(_mark, outcomes[-20:]))
            parts.append(Text(f"{side} {Score(outcomes).attempts}{wanted} ") + marks)
        if history.records:
            score = Score(history.champion_outcomes)
            parts.append(Text(f"champion {history.champion.number:03}: {score}"))
        parts.append(Text(f"spent ${usd:.2f}"))
        return Group(self._spinner, Text("  ") + Text("  |  ").join(parts))

    def _print(self, line: Text) -> None:
        self._spoke = time.monotonic()
        stamp = Text(time.strftime("%H:%M:%S "), "dim")
        self._console.print(stamp + line, soft_wrap=True)


@contextmanager
def showing(stderr: bool) -> Iterator[Progress]:
    console = Console(stderr=stderr, highlight=False)
    progress = Progress(console)
    if not console.is_terminal:
        yield progress
        return
    with Live(progress, console=console, transient=True, redirect_stdout=False):
        yield progress
