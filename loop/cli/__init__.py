"""The `nightloop` command. Commands import the heavy layers only when they run."""

import atexit
import gc
import io
import signal
import sys
import traceback
from contextlib import suppress

import typer

from loop.cli import labelling, morning, playing, playtesting, preparing, reading, running, starting
from loop.errors import EnvironmentFailure, NightloopError, explain
from loop.system.text import printable

app = typer.Typer(
    help="Improve something measurable overnight, with git as the lab notebook.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(starting.demo)
app.command()(starting.init)
app.command()(preparing.doctor)
app.command()(preparing.probe)
app.command()(labelling.frames)
app.command()(running.run)
app.command()(running.check)
app.command()(running.brief)
app.command("try")(running.try_)
app.command()(reading.log)
app.command()(reading.show)
app.command()(morning.status)
app.command()(morning.report)
app.command()(morning.promote)
app.command()(starting.sandbox)
app.add_typer(playtesting.app, name="playtest")
app.add_typer(playing.app, name="play")


def main() -> None:
    atexit.register(gc.freeze)  # else a last search for cycles takes a fifth of a short command
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a cron job's locale may be ASCII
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
