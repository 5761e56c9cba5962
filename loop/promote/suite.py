"""`promote --suite`: a folder a test, with one kit, one requirements.txt and one workflow."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from loop.errors import BadInput, EnvironmentFailure
from loop.kit.promoted.film import HEALTHY
from loop.kit.promoted.settings import FILE as SETTINGS
from loop.kit.promoted.settings import ExportSettings
from loop.kit.vision.tesseract import debian_packages
from loop.notebook.reading import StoredRun
from loop.promote import export, manifest
from loop.promote.browser_study import Contender, Tried
from loop.promote.export import REQUIREMENTS, ExportedTest
from loop.promote.places import Changes, Place
from loop.promote.plan import PromotionPlan, next_steps
from loop.promote.values import Champion, PromoteOptions
from loop.study.program import Study
from loop.study.text_file import shown_path
from loop.system.listener import Listener
from loop.system.text import listed

_UNTOUCHED = b"# `nightloop promote` rewrites this file until you edit it. Its digest: "


def plan_suite(
    champions: Sequence[Champion], folder: Path, options: PromoteOptions, listener: Listener
) -> PromotionPlan:
    suite = Place(champions[0].run.repository, folder, options.branch, "--suite")
    if suite.file(SETTINGS) is not None:
        raise BadInput(f"{shown_path(suite.folder)} holds one test. Give a suite another folder")
    present = dict(_tests_in(suite))
    places = [suite.within(_name_in(suite, present, c.run.study)) for c in champions]
    candidates = [Contender(c, p.folder, options) for c, p in zip(champions, places, strict=True)]
    kit = manifest.changes_for(suite, export.fixtures(), ["What the suite's tests share."])
    for candidate, place in zip(candidates, places, strict=True):  # before any time is spent
        manifest.changes_for(place, candidate.draft.files, [], file=SETTINGS)

    changes, about, left_out, certified = dict(kit), [], [], True
    written: dict[str, StoredRun] = {}
    tests = [candidate.draft for candidate in candidates]
    for candidate, place in zip(candidates, places, strict=True):
        name = place.folder.name
        try:
            tried = _tried(candidate, place, bool(kit), options, listener)
        except EnvironmentFailure as failure:
            if not written:
                raise
            tried = Tried(None, False, [f"Export: {failure}"])  # the others' certificates stand
        about += [f"{name}: {line}" for line in (tried.about if tried else ["Unchanged."])]
        if tried and tried.test:
            files = tried.test.files
            changes |= manifest.changes_for(place, files, tried.about, tried.certified, SETTINGS)
            written[name] = candidate.run
        elif tried:
            tests.remove(candidate.draft)
            left_out.append(name)
        certified &= tried.certified if tried else _is_certified(place)

    secrets = {name for test in tests for name in test.secrets}
    secrets |= {name for settings in present.values() for name in settings.secret_names}
    packages = {name for test in tests for name in test.packages}
    packages |= {name for s in present.values() for name in debian_packages(s.ocr_language)}
    shared, notes = _shared_files(suite, tests, sorted(secrets), sorted(packages), renew=bool(kit))
    if kit and present:
        notes.append("The kit was renewed for every test, so run the whole suite.")
    verb = "Update" if written.keys() <= present.keys() else "Add"
    subject = f"{verb} the game test{'s' * (len(written) != 1)} {listed([*written])}".strip()
    steps = [*notes, *next_steps(suite, [c.run for c in champions], sorted(secrets))]
    runs = [*written.values()]
    return PromotionPlan(
        suite, {**changes, **shared}, runs, subject, about, steps, certified, left_out
    )


def _tests_in(suite: Place) -> Iterator[tuple[str, ExportSettings]]:
    for path in suite.contents():
        name, file = posixpath.split(posixpath.relpath(path, suite.path(".")))
        if file == SETTINGS and name and "/" not in name:
            with suppress(ValueError):
                yield name, ExportSettings.model_validate_json(suite.read(path) or b"")


def _name_in(suite: Place, present: Mapping[str, ExportSettings], study: Study) -> str:
    """A study keeps its folder, whatever its run is called."""
    owners = {
        name: Path(os.path.normpath(suite.folder / name / settings.study))
        for name, settings in present.items()
    }
    if name := next((name for name, owner in owners.items() if owner == study.folder), None):
        return name
    owner = owners.get(study.name)
    if study.name.lower() == "kit" or (owner and owner.is_dir()):  # else the study has moved
        what = f"the test of {shown_path(owner)}" if owner else "the suite's own code"
        raise BadInput(
            f"{shown_path(suite.folder / study.name)} is for {what}. "
            f"Give {shown_path(study.folder)} another `name`"
        )
    return study.name


def _tried(
    candidate: Contender, place: Place, new_kit: bool, options: PromoteOptions, listener: Listener
) -> Tried | None:
    """None for a test that is left alone."""
    listener.say(f"{place.folder.name}: exporting its test")
    is_due = new_kit or (options.certify and not options.force and not _is_certified(place))
    return candidate.tried(listener, lambda test: not is_due and _holds(place, test))


def _is_certified(place: Place) -> bool:
    return bool((manifest.read(place, SETTINGS) or {}).get("certified"))


def _holds(place: Place, test: ExportedTest) -> bool:
    names = (manifest.read(place, SETTINGS) or {}).get("files", ())
    return all(
        manifest.digest(name, place.file(name) or b"") == manifest.digest(name, data)
        for name, data in test.files.items()
    ) and all(name in test.files or name.startswith(HEALTHY) for name in names)


def _shared_files(
    suite: Place,
    tests: Sequence[ExportedTest],
    secrets: Sequence[str],
    packages: Sequence[str],
    renew: bool,
) -> tuple[Changes, list[str]]:
    """A team adds to these two, and what it wrote stays."""
    libraries = ["pytest-xdist", *(library for test in tests for library in test.libraries)]
    wanted = {REQUIREMENTS: export.requirements(libraries, suite.file(REQUIREMENTS), renew)}
    name, notes = export.workflow_name(suite), []
    old = suite.file(name)
    lacking = [secret for secret in secrets if f" {secret}:".encode() not in (old or b"")]
    lacking += [package for package in packages if package.encode() not in (old or b"")]
    if old is None or (_is_untouched(old) and (renew or lacking)):
        body = export.workflow(suite, suite.path("."), secrets, packages, None, suite=True)
        wanted[name] = _first_line(body) + body
    elif lacking:
        notes.append(f"You have edited the workflow, so add {', '.join(lacking)} to it yourself.")
    by_path = {suite.path(name): data for name, data in wanted.items()}
    return suite.validate(by_path, lambda path, data: True, "Move it away"), notes


def _first_line(body: bytes) -> bytes:
    return _UNTOUCHED + manifest.digest("", body).encode() + b"\n"


def _is_untouched(workflow: bytes) -> bool:
    first, _, body = workflow.partition(b"\n")
    return first.strip() == _first_line(body).strip()
