"""The `nightloop` command. Commands import the heavy layers only when they run."""

import atexit
import gc
import io
import signal
import sys
import traceback
from contextlib import suppress
from typing import Any, TextIO

import typer

from loop.cli import (
    demo,
    doctor,
    frames,
    init,
    log,
    mutate,
    peek,
    play,
    playtest,
    promote,
    repair,
    report,
    run,
    status,
)
from loop.errors import EnvironmentFailure, NightloopError, explain
from loop.system.text import printable

app = typer.Typer(
    help="Improve something measurable overnight, with git as the lab notebook.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(doctor.probe)
app.command()(frames.frames)
app.command()(run.run)
app.command()(peek.peek)
app.command()(run.check)
app.command()(mutate.mutate)
app.command()(run.brief)
app.command("try")(run.try_)
app.command()(log.log)
app.command()(log.show)
app.command()(status.status)
app.command()(report.report)
app.command()(promote.promote)
app.command()(repair.repair)
app.command()(demo.sandbox)
app.add_typer(playtest.app, name="playtest")
app.add_typer(play.app, name="play")


class _Output(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:  # as after `| head`. The night goes on, and git has its record
            return len(data)


def _outliving_its_reader(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    # A cron job's locale may be ASCII.
    return io.TextIOWrapper(output, stream.encoding, "backslashreplace", line_buffering=True)


def main() -> None:
    atexit.register(gc.freeze)  # else a last search for cycles takes a fifth of a short command
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    sys.stdout, sys.stderr = map(_outliving_its_reader, (sys.stdout, sys.stderr))
    try:
        app(prog_name="nightloop")
    except (NightloopError, OSError) as error:
        words = explain(error) if isinstance(error, OSError) else str(error)
        with suppress(OSError):  # the log may be on the disk that is full
            print(printable(words), file=sys.stderr)
        sys.exit(getattr(error, "exit_status", EnvironmentFailure.exit_status))
    except Exception:
        traceback.print_exc()
        print("This is a bug in Nightloop. What was recorded is safe in git.", file=sys.stderr)
        sys.exit(NightloopError.exit_status)
