"""Readies a browser study's champion: teach the local reader, then certify the export."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from loop.browser.site import needs_care
from loop.errors import BadInput
from loop.kit.promoted.film import Film, Moment
from loop.notebook.reading import StoredRun
from loop.notebook.state import StateFolder, state_folder
from loop.promote import certification, local_reader
from loop.promote.export import ExportedTest, champion_files, export_test, fixtures
from loop.promote.values import Champion, PromoteOptions, evidence_lines
from loop.records import Files
from loop.referee.certificate import GoalTarget
from loop.referee.game_bugs import breaches
from loop.referee.score import Score, by_cause, seed_stream
from loop.run.wiring import default_workers
from loop.study.settings import Backend
from loop.system.listener import Listener
from loop.tasks.browser.version import flaw

_NIGHTLY = "`nightloop promote --nightly` keeps the model, in a nightly job that blocks no merge."


@dataclass(frozen=True)
class _Proof:
    stands: bool
    certified: bool
    words: list[str]


@dataclass(frozen=True)
class Tried:
    test: ExportedTest | None  # None if it falls short
    certified: bool
    about: list[str]


class Contender:
    """A champion on its way to a folder. What can be refused at no cost is refused at once."""

    def __init__(self, champion: Champion, folder: Path, options: PromoteOptions) -> None:
        self.run, self._certificate = champion.run, champion.certificate
        self._folder, self._options, self._files = folder, options, champion_files(self.run)
        self._used_a_model = self.run.history.champion.vision not in ("", "local")
        if options.nightly and not self._used_a_model:
            raise BadInput("--nightly is for a night that used a vision model. Leave it out")
        if problem := flaw(self._files):
            raise BadInput(problem)
        self._model = _model(self.run) if options.nightly else None
        self.draft = export_test(self.run, self._files, folder, self._model)

    def tried(
        self, listener: Listener, is_there: Callable[[ExportedTest], bool] = lambda test: False
    ) -> Tried | None:
        """None if it `is_there` already, so that nothing need be measured."""
        run, options, model, files = self.run, self._options, self._model, self._files
        browser, certificate, test = run.study.settings.browser, self._certificate, self.draft
        assert browser is not None
        if any(c.sees for c in browser.judge) and not model:
            return Tried(None, False, ["The judge's `sees` needs a vision model.", _NIGHTLY])
        seeds = seed_stream(
            secrets.randbits(48) if options.seed is None else options.seed, "export"
        )
        workers, about = (
            options.workers or default_workers(run.study),
            evidence_lines(run, certificate),
        )
        is_taught = self._used_a_model and not model and local_reader.asks_vision(files)
        if is_taught:
            files, chosen = local_reader.with_local_reader(run, files, seeds, workers, listener)
            test, about = export_test(run, files, self._folder, model), [*about, chosen]
        if is_there(test):
            return None
        exported, films = {**fixtures(model), **test.files}, list[Film]()
        if not (certificate and options.certify):
            proof, films = _Proof(True, False, ["Export: not measured."]), _films_of_the_night(run)
        elif model:
            proof = _try_out(run, exported, seeds, listener, films)
        elif is_taught and (
            objection := local_reader.control_objection(run, files, workers, listener)
        ):
            proof = _Proof(
                False, False, [f"Export: falls short with the local reader. {objection}"]
            )
        else:
            target = GoalTarget(certificate.goal)
            proof = _certify(run, exported, target, seeds, workers, listener, films)
        about += proof.words
        if not proof.stands:
            return Tried(None, False, [*about, *[_NIGHTLY] * is_taught])
        # The run that went to the most places, by the shortest way.
        healthy = max(films, key=lambda f: (len({*f.actions}), -len(f.moments)), default=Film(0))
        return Tried(replace(test, files={**test.files, **healthy.files()}), proof.certified, about)


def _films_of_the_night(run: StoredRun) -> list[Film]:
    """Of the champion's passes. A clone has none."""
    pictures = StateFolder(state_folder(run.repository, run.study.name)).pictures
    films, scrub = [], run.study.privacy.scrub
    for outcome in pictures.films_of(run.history, run.history.champion):
        if outcome.status == "pass" and outcome.evidence:
            films.append(film := Film(outcome.seed))
            for still in outcome.evidence.stills:
                film.add(Moment(still.frame, still.seconds, still.answer))
                for mark in still.marks:
                    film.add(Moment(still.frame, still.seconds, "", scrub(mark.label), mark.points))
    return films


def _model(run: StoredRun) -> Backend:
    return run.study.overridden(vision=run.history.champion.vision).settings.vision


def _certify(
    run: StoredRun,
    exported: Files,
    target: GoalTarget,
    seeds: Iterator[int],
    workers: int,
    listener: Listener,
    films: list[Film],
) -> _Proof:
    browser = run.study.settings.browser
    listener.doing("certificate for the export, under pytest", target.streak)
    with certification.measuring(run.study, exported, workers, False, listener, films) as measure:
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


def _try_out(
    run: StoredRun, exported: Files, seeds: Iterator[int], listener: Listener, films: list[Film]
) -> _Proof:
    """Its vision model was certified, and each call to it is paid for, so one pass will do."""
    listener.doing("trying the export, under pytest")
    with certification.measuring(run.study, exported, 1, True, listener, films) as measure:
        for tries, seed in enumerate(islice(seeds, 3), 1):
            (outcome,) = measure([seed])
            if outcome.status == "pass":
                return _Proof(True, False, [f"Export: 1/{tries} under pytest, with the model."])
    return _Proof(False, False, [f"Export: 0/3 under pytest, with the model. {outcome.error}"])
