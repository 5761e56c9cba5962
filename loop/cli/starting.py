"""The commands that a new user meets first: demo, init and sandbox."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loop.cli import options as o
from loop.cli.progress import showing
from loop.cli.running import run
from loop.errors import BadInput, EnvironmentFailure
from loop.preflight import scaffold
from loop.study.practice import practice_site
from loop.study.program import PROGRAM
from loop.system.text import one_line, printable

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
) -> None:
    """Write the practice study into a new repository, and run it."""
    folder = scaffold.write_demo(folder, layout)
    print(f"The practice study is in {folder}", file=sys.stderr)
    run(folder, None, coder, vision, experiments, hours, usd, workers, seed, json)


def init(
    study: o.StudyPath = o.HERE,
    url: Annotated[str | None, Option(help="The game's address, for a browser study.")] = None,
    command: Annotated[str | None, Option(help="What to run, for any other metric.")] = None,
    serve: Annotated[str | None, Option(help="Starts the site, in the study's folder.")] = None,
    device: Annotated[str | None, Option(help='A Playwright device, such as "Pixel 7".')] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Block every host but the URL's and these. May be repeated.")
    ] = None,
    probe: Annotated[
        bool, Option("--probe", help="Press things even if the site is not on this machine.")
    ] = False,
    look: Annotated[bool, Option(help="Visit the site, and fit the draft to it.")] = True,
    agents: Annotated[
        bool, Option("--agents", help="Write AGENTS.md, which tells a coding agent to take turns.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Draft a new study that fits a site or a command. Overwrites nothing."""
    only_agents = agents and not (url or command) and (study / PROGRAM).is_file()
    if not only_agents:
        if bool(url) == bool(command):
            raise BadInput("give either --url URL for a game, or --command CMD for another metric")
        scaffold.refuse_to_overwrite(study)
    files: dict[str, bytes] = {}
    lines: list[str] = []
    if only_agents:
        after = "ask your agent to improve the study"
    elif command:
        files = scaffold.command_files(command)
        after = "set `edit` and the strategy in program.md, then `nightloop check`"
    else:
        from loop.preflight import drafting

        draft = drafting.first_draft(
            url=url, serve=serve, device=device, allow_hosts=allow_host or None, probe=probe
        )
        if look:
            with showing(stderr=True) as progress:
                draft = drafting.look_at_site(study, draft, progress)
        files, lines = scaffold.browser_files(draft), [one_line(n, 600) for n in draft.notes]
        lines += [f"Suggested judge: {c.describe()}. {why}" for c, why in draft.judges[:1]]
        after = "check the judge and write the strategy in program.md, then `nightloop doctor`"
    if agents:
        guide, note = scaffold.agent_guide(study)
        files, lines = files | guide, [*lines, *filter(None, [note])]
    written, new_repository = scaffold.write_study(study, files)
    lines += [f"Wrote {path}" for path in written]
    lines += [f"Made {study.resolve()} a git repository"] if new_repository else []
    print(
        printable("\n".join([*lines, f"Next: {after}."])), file=sys.stderr if json else sys.stdout
    )
    if json:
        o.print_json({"files": list(map(str, written))})


def sandbox(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    layout: Layout = 0,
    renderer: Renderer = "2d",
    fault: Annotated[
        list[str] | None,
        Option(
            help="login-outage, frozen-game, or one of the arcade's, such as install-prompt "
            "(install-prompt:3 for game 3 alone). May be repeated."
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
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
