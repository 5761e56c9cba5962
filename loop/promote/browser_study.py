"""Promotes a browser study: teach the local reader, certify the export, and only then write it."""

import secrets
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from loop.browser.site import needs_care
from loop.errors import BadInput
from loop.notebook.reading import StoredRun
from loop.promote import certification, local_reader, places
from loop.promote.export import champion_files, export
from loop.promote.places import Place
from loop.promote.values import PromoteOptions, Promotion, commit_message, evidence_lines
from loop.records import Certificate, Files
from loop.referee.certificate import GoalTarget
from loop.referee.game_bugs import breaches
from loop.referee.score import Score, by_cause, seed_stream
from loop.run.wiring import default_workers
from loop.study.settings import Backend, Browser
from loop.study.text_file import shown_path
from loop.system.listener import Listener
from loop.system.text import counted
from loop.tasks.browser.version import flaw

_NIGHTLY = "`nightloop promote --nightly` keeps the model, in a nightly job that blocks no merge."


@dataclass(frozen=True)
class _Proof:
    stands: bool
    certified: bool
    words: list[str]


def promote_test(
    run: StoredRun, certificate: Certificate | None, options: PromoteOptions, listener: Listener
) -> Promotion:
    study, files = run.study, champion_files(run)
    browser, used_a_model = study.settings.browser, run.history.champion.vision not in ("", "local")
    assert browser is not None
    if options.to is None:
        raise BadInput("give --to DIR, a folder for the test alone, such as tests/game")
    if options.nightly and not used_a_model:
        raise BadInput("--nightly is for a night that used a vision model. Leave it out")
    if problem := flaw(files):
        raise BadInput(problem)
    model = _model(run) if options.nightly else None
    place = Place(run.repository, options.to, options.branch)
    places.changes_for(place, export(run, files, place, model), [])  # before any time is spent
    if any(c.sees for c in browser.judge) and not model:
        return Promotion(False, False, ["The judge's `sees` needs a vision model.", _NIGHTLY])

    seeds = seed_stream(secrets.randbits(48) if options.seed is None else options.seed, "export")
    workers, about = options.workers or default_workers(study), evidence_lines(run, certificate)
    is_taught = used_a_model and not model and local_reader.asks_vision(files)
    if is_taught:
        files, chosen = local_reader.with_local_reader(run, files, seeds, workers, listener)
        about.append(chosen)
    exported = export(run, files, place, model)
    if not (certificate and options.certify):
        proof = _Proof(True, False, ["Export: not measured."])
    elif model:
        proof = _try_out(run, exported, seeds, listener)
    elif is_taught and (objection := local_reader.control_objection(run, files, workers, listener)):
        proof = _Proof(False, False, [f"Export: falls short with the local reader. {objection}"])
    else:
        proof = _certify(run, exported, GoalTarget(certificate.goal), seeds, workers, listener)
    about += proof.words
    if not proof.stands:
        return Promotion(False, False, [*about, "Nothing was written.", *[_NIGHTLY] * is_taught])

    changes = places.changes_for(place, exported, about)
    subject = f"Add the {'nightly ' if model else ''}game test of {study.name}"
    commit = place.put(changes, (), commit_message(run, subject, about))
    notes = [*about, *_next_steps(place, exported, browser, options, len(changes))]
    return Promotion(True, proof.certified, notes, [place.root / p for p in changes], commit)


def _model(run: StoredRun) -> Backend:
    return run.study.overridden(vision=run.history.champion.vision).settings.vision


def _certify(
    run: StoredRun,
    exported: Files,
    target: GoalTarget,
    seeds: Iterator[int],
    workers: int,
    listener: Listener,
) -> _Proof:
    browser = run.study.settings.browser
    listener.doing("certificate for the export, under pytest", target.streak)
    with certification.measuring(run.study, exported, workers, False, listener) as measure:
        careful = bool(browser and needs_care(browser))
        shown, outcomes = certification.certify(measure, target, seeds, workers, careful)
    counted_ones = Score(outcome for outcome in outcomes if not outcome.is_excused)
    tally = f"{counted_ones} fresh attempts under pytest, with no model,"
    bugs = [f"Export: it fails, as it should, on a game bug: {bug}" for bug in breaches(outcomes)]
    if shown:
        return _Proof(True, True, [f"Export: {tally} show {target}, with 95% confidence.", *bugs])
    causes = [f"  {len(group)} failed: {group[0].error}" for group in by_cause(outcomes)[:3]]
    return _Proof(
        False, False, [f"Export: falls short. {tally} do not show {target}.", *causes, *bugs]
    )


def _try_out(run: StoredRun, exported: Files, seeds: Iterator[int], listener: Listener) -> _Proof:
    """Its vision model was certified, and each call to it is paid for, so one pass will do."""
    listener.doing("trying the export, under pytest")
    with certification.measuring(run.study, exported, 1, True, listener) as measure:
        for tries, seed in enumerate(islice(seeds, 3), 1):
            (outcome,) = measure([seed])
            if outcome.status == "pass":
                return _Proof(True, False, [f"Export: 1/{tries} under pytest, with the model."])
    return _Proof(False, False, [f"Export: 0/3 under pytest, with the model. {outcome.error}"])


def _next_steps(
    place: Place, exported: Files, browser: Browser, options: PromoteOptions, count: int
) -> list[str]:
    folder = shown_path(place.folder)
    workflow = next(name for name in exported if "/workflows/nightloop-" in name)
    where = f"one commit on {options.branch}, in {folder}" if options.branch else folder
    needed = [
        line.split(":")[0].strip()
        for line in exported[workflow].decode().splitlines()
        if "${{ secrets." in line
    ]
    install = shlex.join(["pip", "install", "-r", str(folder / "requirements.txt")])
    test = ("NIGHTLOOP_NIGHTLY=1 " if options.nightly else "") + shlex.join(["pytest", str(folder)])
    lines = [
        f"Wrote {counted(count, 'file')} to {where}." if count else f"{folder} is up to date.",
        f"The workflow is {shown_path(place.root / place.path(workflow))}."
        + (f" Give the repository its secrets: {', '.join(needed)}." if needed else ""),
        f"Run it with: {install} && {test}",
    ]
    if (browser.serve or "").startswith("nightloop "):
        lines.append(
            "`serve` calls Nightloop. Where that is not installed, give pytest --base-url."
        )
    return lines
