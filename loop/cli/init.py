"""`nightloop init`."""

from typing import Annotated

from typer import Option

from loop.cli import options as o
from loop.cli.progress import showing
from loop.errors import BadInput
from loop.preflight import scaffold
from loop.study.program import PROGRAM
from loop.system.text import one_line


def init(
    study: o.StudyPath = o.HERE,
    url: Annotated[str | None, Option(help="The game's address, for a browser study.")] = None,
    command: Annotated[str | None, Option(help="What to run, for any other metric.")] = None,
    serve: Annotated[str | None, Option(help="Starts the site, in the study's folder.")] = None,
    device: Annotated[str | None, Option(help='A Playwright device, such as "Pixel 7".')] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Block every host but the URL's and these. May be repeated.")
    ] = None,
    header: Annotated[
        list[str] | None,
        Option(help="Send the site a header, as 'Name: ${VARIABLE}'. May be repeated."),
    ] = None,
    certificate: Annotated[
        str | None, Option(help="Trust this certificate file, in the study's folder, or `any`.")
    ] = None,
    locale: Annotated[str | None, Option(help="The browser's language, such as pt-BR.")] = None,
    ocr_language: Annotated[str | None, Option(help="For another script, such as rus.")] = None,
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
            study,
            header or [],
            url=url,
            serve=serve,
            device=device,
            allow_hosts=allow_host or None,
            probe=probe,
            certificate=certificate,
            locale=locale,
            ocr_language=ocr_language or (),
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
    o.print_lines(*lines, f"Next: {after}.", stderr=json)
    if json:
        o.print_json({"files": list(map(str, written))})
