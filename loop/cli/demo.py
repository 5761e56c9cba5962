"""`nightloop demo` and `nightloop sandbox`: the practice study and its site."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loop.cli import options as o
from loop.cli.run import run
from loop.errors import BadInput, EnvironmentFailure
from loop.preflight import scaffold
from loop.study.practice import practice_site

Layout = Annotated[int, Option(help="The variant: other markup, wording and positions.")]
Renderer = Annotated[str, Option(help="2d or webgl.")]


def demo(
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="By default a new ./nightloop-demo.")
    ] = None,
    layout: Annotated[int | None, Option(help="The practice game's variant.")] = None,
    coder: o.CoderFlag = None,
    vision: o.VisionFlag = None,
    experiments: o.Experiments = None,
    hours: o.Hours = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
    no_trial: o.NoTrial = False,
) -> None:
    """Write the practice study into a new repository, and run it."""
    folder = scaffold.write_demo(folder, layout)
    print(f"The practice study is in {folder}", file=sys.stderr)
    run(
        folder,
        coder=coder,
        vision=vision,
        experiments=experiments,
        hours=hours,
        usd=usd,
        workers=workers,
        seed=seed,
        json=json,
        no_trial=no_trial,
    )


def sandbox(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    layout: Layout = 0,
    renderer: Renderer = "2d",
    fault: Annotated[
        list[str] | None,
        Option(
            help="login-outage or frozen-game; a bug of the slot, such as double-stake; a harmless "
            "change, such as slow-spin; a redesign, such as moved-button; or one of the arcade's, "
            "such as install-prompt (install-prompt:3 for game 3 alone). May be repeated."
        ),
    ] = None,
) -> None:
    """Serve the practice site on 127.0.0.1."""
    site = practice_site()
    try:
        server = site.make_server(port, layout=layout, renderer=renderer, faults=fault or ())
    except ValueError as error:
        raise BadInput(str(error)) from None
    except OSError as error:
        raise EnvironmentFailure(f"port {port}: {error.strerror}. Choose another --port") from None
    print(f"The practice site is at http://127.0.0.1:{server.server_address[1]}/", flush=True)
    for note in site.fault_notes(fault or ()):
        o.warn(note)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
