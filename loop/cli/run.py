"""The commands that run attempts: run, check, brief and try."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from loop.cli import options as o
from loop.cli.log import bug_lines, failure_lines, print_opening, print_overview, row
from loop.errors import BadInput, EnvironmentFailure
from loop.referee.score import Score
from loop.run.overview import overview_of
from loop.study.program import Study, load_study
from loop.study.text_file import shown_path
from loop.system.text import counted, printable

if TYPE_CHECKING:
    from loop.coders.brief import Brief
    from loop.engine.measurement import Measurement
    from loop.run.several import Member
    from loop.run.start import RunOptions


@contextmanager
def _options(
    stderr: bool, workers: int | None, seed: int | None, cluster: str | None = None
) -> Iterator["RunOptions"]:
    from loop.cli.progress import showing
    from loop.run.start import RunOptions
    from loop.run.wiring import Parts

    with showing(stderr) as progress:
        yield RunOptions(progress, workers, seed, progress.follow, Parts(cluster=cluster))


def _command(verb: str, study: Study, name: str | None) -> str:
    """The command line that comes back to this run."""
    place = [] if study.folder == o.HERE.resolve() and verb != "try" else [str(study.folder)]
    return shlex.join(["nightloop", verb, *place, *(["--name", name] if name else [])])


def run(
    study: o.StudyPath = o.HERE,
    more: o.MoreStudies = None,
    name: o.Name = None,
    coder: o.CoderFlag = None,
    vision: o.VisionFlag = None,
    experiments: o.Experiments = None,
    hours: o.Hours = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
    cluster: o.Cluster = None,
    no_trial: o.NoTrial = False,
) -> None:
    """Run the loop, or resume it. Several studies share one budget, the weakest first."""
    loaded, *others = studies = [
        each.overridden(coder=coder, vision=vision, experiments=experiments, hours=hours, usd=usd)
        for each in o.load_studies(study, more, name)
    ]
    from loop.run.several import run_several
    from loop.run.start import run_night

    if others:
        with _options(json, workers, seed, cluster) as options:
            members = run_several(studies, replace(options, trial=not no_trial))
        raise Exit(_print_several(members, json))
    with _options(json, workers, seed, cluster) as options:
        summary, words, opening = run_night(loaded, replace(options, trial=not no_trial))
    failed = summary.stop_reason == "environment"
    if json or failed:
        o.print_lines(f"Stopped: {words}.", stderr=True)
    if json:
        o.print_json(asdict(summary))
    elif summary.attempts:
        print()
        print_opening(opening, summary.certified)
        print(f"\nThe night is on the branch {summary.branch}.", end=" ")
        print(f"To see it as one page: {_command('report', loaded, name)}")
    elif not failed:
        o.print_lines(f"Stopped: {words}.", stderr=False)
    if failed:
        raise Exit(EnvironmentFailure.exit_status)
    raise Exit(0 if summary.certified or loaded.settings.goal is None else 1)


def _print_several(members: Sequence["Member"], json: bool) -> int:
    """Returns the exit status."""
    from loop.run.several import total

    whole, folders = total(members), [str(shown_path(m.study.folder)) for m in members]
    with redirect_stdout(sys.stderr if json else sys.stdout):
        print()
        print_overview(overview_of([(m.study, m.run, m.is_certified) for m in members]))
    o.print_lines(
        "",
        *(f"{m.study.name}: {m.words.rstrip('.')}." for m in members if not m.is_certified),
        f"{counted(whole.experiments, 'experiment')}, {whole.kept} kept, "
        f"{counted(whole.attempts, 'attempt')}, ${whole.usd:.2f}.",
        f"Read the night with: {shlex.join(['nightloop', 'log', *folders])}",
        stderr=json,
    )
    if json:
        each = [{"study": at, **asdict(m.summary)} for at, m in zip(folders, members, strict=True)]
        o.print_json(asdict(whole) | {"studies": each})
    failures = {"environment": EnvironmentFailure.exit_status, "error": BadInput.exit_status}
    is_short = any(member.study.settings.goal and not member.is_certified for member in members)
    return failures.get(whole.stop_reason, int(is_short))


def check(
    study: o.StudyPath = o.HERE,
    attempts: Annotated[
        int | None, Option(min=1, help="By default the study's `attempts`.")
    ] = None,
    champion: o.Champion = False,
    name: o.Name = None,
    vision: o.VisionFlag = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Measure the files in the checkout. Changes nothing."""
    loaded = load_study(study).overridden(name, vision=vision, usd=usd)
    from loop.referee.certificate import GoalTarget
    from loop.run import start

    wanted = attempts or loaded.settings.attempts

    def interrupted(so_far: "Measurement") -> None:
        o.print_lines("Interrupted. These had finished:", *_check_lines(so_far), stderr=json)

    with _options(True, workers, seed) as options:
        measurement, remark = start.check(loaded, options, wanted, champion, interrupted)
    outcomes = measurement.outcomes
    score = Score(outcomes)
    o.print_lines(*_check_lines(measurement, remark), stderr=json)
    if json:
        counts = {"attempts": score.attempts, "passes": score.passes}
        others = {"metrics": score.metrics} if score.metrics else {}
        voids = len(outcomes) - score.attempts
        o.print_json(counts | {"voids": voids, "value": score.value} | others)
    if score.attempts < wanted:
        raise Exit(EnvironmentFailure.exit_status)
    target = GoalTarget.of(loaded.settings)
    enough = target.looks_met(score) if target and not target.direction else score.rate == 1
    raise Exit(0 if enough else 1)


def _check_lines(measurement: "Measurement", remark: str | None = None) -> list[str]:
    score = Score(outcomes := measurement.outcomes)
    lines = [f"Score: {score}", *failure_lines(outcomes), measurement.control.words, remark]
    lines += [score.also and f"Also: {score.also}", *bug_lines(outcomes)]
    return list(filter(None, lines))


def brief(
    study: o.StudyPath = o.HERE,
    short: Annotated[bool, Option("--short", help="Only what changes between turns.")] = False,
    name: o.Name = None,
    vision: o.VisionFlag = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Print the coder's brief and a folder to edit, for one turn by an agent or a person."""
    loaded = load_study(study).overridden(name, vision=vision, usd=usd)
    from loop.run.start import give_brief

    def show(given: "Brief", folder: Path) -> None:
        text = given.changing if short else given.text
        if json:
            pictures = sorted(map(str, folder.glob(".nightloop/brief/pictures/*")))
            o.print_json({"brief": text, "folder": str(folder), "pictures": pictures})
        else:
            print(f"{printable(text)}\n\nFolder to edit: {folder}")

    with _options(True, workers, seed) as options:
        give_brief(loaded, options, _command("try", loaded, name), show)


def try_(
    message: Annotated[str, Option("--message", "-m", help="What the edit does, in one line.")],
    study: o.StudyPath = o.HERE,
    why: Annotated[str, Option(help="What the evidence showed.")] = "",
    name: o.Name = None,
    vision: o.VisionFlag = None,
    experiments: o.Experiments = None,
    hours: o.Hours = None,
    usd: o.Usd = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Measure the edit in the brief's folder, and keep or revert it."""
    loaded = load_study(study).overridden(
        name, vision=vision, experiments=experiments, hours=hours, usd=usd
    )
    from loop.notebook.reading import read_run
    from loop.run.start import try_edit

    summary, _, body = message.strip().partition("\n")
    with _options(json, workers, seed) as options:
        record, certified = try_edit(loaded, options, summary, why or body)
    if json:
        o.print_json(row(read_run(loaded), record) | {"certified": certified})
    elif certified:
        print("The goal is certified. `nightloop promote` takes the winner from the notebook.")
    else:
        lines = [*failure_lines(record.outcomes), *bug_lines(record.played)]
        print("\n".join([*lines, f"Next: {_command('brief', loaded, name)}"]))
