"""Promotes a command study: just its winning files."""

from collections.abc import Collection

from loop.errors import BadInput
from loop.notebook.git import SCRIPT
from loop.notebook.reading import StoredRun
from loop.notebook.snapshot import Snapshot
from loop.promote.places import Place
from loop.promote.values import PromoteOptions, Promotion, commit_message, evidence_lines
from loop.records import Certificate, Files
from loop.run.summary import RunSummary
from loop.study.program import PROGRAM
from loop.study.text_file import shown_path
from loop.system.text import counted, listed


def promote_files(
    run: StoredRun, certificate: Certificate | None, options: PromoteOptions
) -> Promotion:
    study, history = run.study, run.history
    if options.nightly:
        raise BadInput("--nightly is for a browser study that uses a vision model")
    if not (options.to or options.branch):
        raise BadInput("give --branch NAME for a commit, or --to DIR for a copy of the files")
    place = Place(run.repository, options.to or study.folder, options.branch)
    kept, champion = RunSummary(history, run.settings).kept, run.snapshot
    is_in_place = place.folder == study.folder

    def files_of(snapshot: Snapshot) -> Files:
        return snapshot.editable(as_measured=not options.branch)  # git sees to a commit's endings

    won = files_of(champion)
    earlier = [files_of(Snapshot(run.repository, run.commit(record.number))) for record in kept]
    wanted: dict[str, bytes | None] = {name: None for files in earlier for name in files} | {**won}
    advice = "Give another --to, or --branch NAME for a commit that replaces it"
    if is_in_place:
        began, before = map(files_of, _start(run))
        wanted = dict.fromkeys(began) | {**won}
    if is_in_place and options.branch:
        # A commit loses nothing, unless it undoes what the user did after the night began.
        earlier += [began, before]
        wanted = {
            name: data
            for name, data in wanted.items()
            if data != began.get(name) or place.read(place.path(name)) == before.get(name)
        }
        advice = "You have changed it since the night began: merge by hand, from --to DIR"
    known = {(place.path(name), data) for files in earlier for name, data in files.items()}
    changes = place.validate(
        {place.path(name): data for name, data in wanted.items()},
        lambda path, data: (path, data) in known,
        advice,
    )
    scripts = {place.path(name) for name in won if champion.mode(name) == SCRIPT}
    others = _left_as_they_are(run, wanted) if is_in_place and options.branch else []
    mixed = [name for name in others if study.may_edit(name)]
    evidence = evidence_lines(run, certificate)
    if mixed:
        evidence.append(f"Not certified: your {listed(mixed)} is not the champion's, and stays.")
    if fixed := [name for name in others if name not in mixed]:
        evidence.append(f"The night measured with another version of {listed(fixed)}.")
    body = [*evidence, *(f"Kept: {record.summary}" for record in kept[-20:])]
    message = commit_message([run], f"Take the winning files of {study.name}", body)
    commit = place.put(changes, scripts, message)
    where = f"one commit on {options.branch}" if commit else shown_path(place.folder)
    notes = [*evidence, f"Wrote {counted(len(changes), 'file')} to {where}."]
    is_certified = bool(certificate) and not mixed
    return Promotion(True, is_certified, notes, [place.root / p for p in changes], commit)


def _start(run: StoredRun) -> tuple[Snapshot, Snapshot]:
    """The study as the night began with it, and as the user had last committed it then."""
    repository, records, start = run.repository, run.history.records, run.commit(0)
    if not records[1:] or start != run.commit(1):
        return Snapshot(repository, start), Snapshot(repository, repository.commit_of(f"{start}^"))
    if found := run.version(records[0]):  # one commit holds both, so history is missing
        return found, found
    raise BadInput(
        "git does not have the files that the night began with, so your changes cannot be told "
        "from the night's. Run `git fetch --unshallow`, or give --to another folder"
    )


def _left_as_they_are(run: StoredRun, written: Collection[str]) -> list[str]:
    """The files in which the new commit will differ from what was measured."""
    head = Snapshot(run.repository, "HEAD", run.snapshot.conditions)
    differing = head.names_that_differ(run.snapshot)
    return [name for name in differing if name not in written and name != PROGRAM]
