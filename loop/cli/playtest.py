"""`nightloop playtest`: init, gate and review."""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from loop.cli import options as o
from loop.errors import BadInput, EnvironmentFailure

if TYPE_CHECKING:
    from loop.playtest.gate import GateOptions
    from loop.playtest.values import VisitResult

app = Typer(help="Check that every game in a library works at all.", no_args_is_help=True)
OraclePath = Annotated[Path, Argument(metavar="[ORACLE]", help="PLAYTEST.md, or its folder.")]
Games = Annotated[list[str] | None, Option(help="Only this game. May be repeated.")]
Out = Annotated[Path | None, Option(help="By default playtest-results/RUNG, beside the oracle.")]
Workers = Annotated[int | None, Option(min=1, max=64, help="Games to visit at once.")]
_speaking = threading.Lock()


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="The folder of games.")] = o.HERE,
    url: Annotated[
        list[str] | None, Option(help="A game, in place of the pages in DIR. May be repeated.")
    ] = None,
    serve: Annotated[str | None, Option(help="Starts the site on {port}, in DIR.")] = None,
    package: Annotated[
        str | None, Option(help="What the workflows have pip install Nightloop from.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Write PLAYTEST.md, and GitHub workflows for gate and review. Overwrites nothing."""
    from loop.playtest.scaffold import write_scaffold

    written, notes = write_scaffold(folder, url or (), serve, package)
    lines = [*(f"Wrote {os.path.relpath(path)}" for path in written), *notes]
    o.print_lines(*lines, "Next: `nightloop playtest gate`.", stderr=json)
    if json:
        o.print_json({"files": list(map(str, written))})


@app.command()
def gate(
    oracle: OraclePath = o.HERE,
    game: Games = None,
    out: Out = None,
    junit: Annotated[Path | None, Option(help="By default junit.xml in --out.")] = None,
    workers: Workers = None,
    json: o.Json = False,
) -> None:
    """Check every game in every mode, with no model and no key. Exits 1 on any failure."""
    from loop.playtest import summary
    from loop.playtest.gate import run_gate

    if junit and junit.is_dir():
        raise BadInput(f"--junit: {junit} is a folder. Name a file")
    gated = run_gate(_gate_options(oracle, game, out, workers), junit)
    o.print_lines(*summary.of_gate(gated), stderr=json)
    if json:
        o.print_json(summary.rows(gated.shots))
    _refuse_a_dead_site(gated.shots)
    raise Exit(any(shot.failures for shot in gated.shots))


@app.command()
def review(
    oracle: OraclePath = o.HERE,
    game: Games = None,
    out: Out = None,
    vision: Annotated[
        str | None, Option(help="anthropic[:MODEL], gemini[:MODEL] or openai:MODEL.")
    ] = None,
    usd: Annotated[float | None, Option(min=0, help="Spend no more than this a day.")] = None,
    issues: Annotated[
        bool, Option("--issues", help="Keep one GitHub issue for each failing game.")
    ] = False,
    repo: Annotated[str | None, Option(metavar="OWNER/NAME", help="For --issues.")] = None,
    shots_url: Annotated[
        str | None, Option(help="Where you publish --out, for the issues' links.")
    ] = None,
    workers: Workers = None,
    json: o.Json = False,
) -> None:
    """Have a vision model judge every game in every mode by the oracle's prose."""
    from loop.playtest import summary
    from loop.playtest.filing import file_issues
    from loop.playtest.gate import nobody_answered
    from loop.playtest.github import GitHub
    from loop.playtest.results import open_results
    from loop.playtest.review import Review, chosen_vision, open_reviewing_model

    options = _gate_options(oracle, game, out, workers)
    library, filed = options.oracle.library, []
    games, backend = library.chosen(options.games), chosen_vision(library.vision, vision)
    with ExitStack() as stack:
        github = None
        if issues:
            github = stack.enter_context(
                closing(GitHub(repo or library.issues.repo, options.env, _say))
            )
        budget = library.limits.usd if usd is None else usd
        model = stack.enter_context(open_reviewing_model(options, backend, budget))
        reviewed = Review(
            options, model, stack.enter_context(open_results(options.folder("review"), "review"))
        )
        reviewed.run(games)
        try:
            if github and not nobody_answered(reviewed.shots):
                for issue in file_issues(reviewed, github, shots_url):
                    filed.append(asdict(issue))
        finally:  # what was found is shown even if GitHub fails
            found = reviewed.write(issues=filed)
            o.print_lines(*summary.of_review(found, reviewed.results), stderr=json)
            if json:
                o.print_json(found)
    _refuse_a_dead_site(reviewed.shots)
    raise Exit(
        1 if reviewed.findings else EnvironmentFailure.exit_status if reviewed.not_judged else 0
    )


def _gate_options(
    place: Path, games: list[str] | None, out: Path | None, workers: int | None
) -> "GateOptions":
    from loop.playtest.gate import GateOptions
    from loop.playtest.oracle import load_oracle
    from loop.study.text_file import read_env

    oracle = load_oracle(place)
    return GateOptions(oracle, games or (), out, workers, read_env(oracle.path.parent), _say)


def _refuse_a_dead_site(shots: Sequence["VisitResult"]) -> None:
    from loop.playtest.gate import nobody_answered

    if nobody_answered(shots):
        raise EnvironmentFailure("no game could be reached. Start the site, or set `serve`")


def _say(words: str) -> None:
    with _speaking:
        o.print_lines(words, stderr=True)
