"""Promotes a command study: just its winning files."""

from loop.errors import BadInput
from loop.notebook.reading import StoredRun
from loop.notebook.repository import modes_at
from loop.promote.places import Place
from loop.promote.values import PromoteOptions, Promotion, commit_message, evidence_lines
from loop.records import Certificate, Files
from loop.run.summary import RunSummary
from loop.study.text_file import shown_path
from loop.system.text import counted


def promote_files(
    run: StoredRun, certificate: Certificate | None, options: PromoteOptions
) -> Promotion:
    study, history = run.study, run.history
    if options.nightly:
        raise BadInput("--nightly is for a browser study that uses a vision model")
    if not (options.to or options.branch):
        raise BadInput("give --branch NAME for a commit, or --to DIR for a copy of the files")
    place = Place(run.repository, options.to or study.folder, options.branch)
    kept = RunSummary(history, run.settings).kept
    earlier = [_version(run, run.commit(record.number)) for record in kept]
    wanted: dict[str, bytes | None] = dict(run.champion)
    if options.branch and place.folder == study.folder:
        # A commit loses nothing, unless it undoes what the user did after the night began.
        start = run.commit(0)
        earlier += [_version(run, commit) for commit in (start, f"{start}^")]
        began = earlier[-2]
        touched = (p for p in sorted({*began, *wanted}) if began.get(p) != wanted.get(p))
        unmoved = (p for p in wanted if place.read(place.path(p)) == earlier[-1].get(p))
        wanted = {path: wanted.get(path) for path in (*touched, *unmoved)}
        advice = "You have changed it since the night began: merge by hand, from --to DIR"
    else:
        advice = "Give another --to, or --branch NAME for a commit that replaces it"
    known = {(place.path(path), data) for files in earlier for path, data in files.items()}
    changes = place.validate(
        {place.path(path): data for path, data in wanted.items()},
        lambda path, data: (path, data) in known,
        advice,
    )
    modes = modes_at(study.folder, run.champion_commit)
    scripts = {place.path(path) for path, mode in modes.items() if mode == "100755"}
    body = [
        *evidence_lines(run, certificate),
        *(f"Kept: {record.summary}" for record in kept[-20:]),
    ]
    message = commit_message(run, f"Take the winning files of {study.name}", body)
    commit = place.put(changes, scripts, message)
    where = f"one commit on {options.branch}" if commit else shown_path(place.folder)
    notes = [
        *evidence_lines(run, certificate),
        f"Wrote {counted(len(changes), 'file')} to {where}.",
    ]
    return Promotion(True, bool(certificate), notes, [place.root / p for p in changes], commit)


def _version(run: StoredRun, commit: str) -> Files:
    return run.files_at(commit) if run.repository.commit_of(commit) else {}
