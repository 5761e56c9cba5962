"""A study that is measured by a command, and the checks that keep its results honest."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from loop.errors import BadInput
from loop.records import Files, Outcome, Request, digest
from loop.referee.score import by_cause
from loop.study.program import Study
from loop.system.files import changes_between, read_files, refuse_a_full_disk
from loop.system.processes import Finished, Shell
from loop.system.sleep import seconds_paused
from loop.system.text import listed, one_line
from loop.tasks import Task
from loop.tasks.command import shortcuts
from loop.tasks.command.confined import StudyShell
from loop.tasks.command.control import BrokenFilesControl, Sensitivity, awaits_a_file
from loop.tasks.command.hidden import HiddenFiles
from loop.tasks.command.links import links_of, unlinked_folder
from loop.tasks.command.metrics import is_a_misprint
from loop.tasks.command.outcomes import failure, link_hint, outcome_of, output_of
from loop.tasks.command.runner import CommandRun, CommandRunner, StudyFiles
from loop.tasks.command.scripts import scripts_of, tampering, worth_watching

_UNREAD = (
    "The command never opens its copy of the editable files, so no edit would be measured. "
    "If it imports your checkout, as after `pip install -e .`, start it with `PYTHONPATH=src` or "
    "`PYTHONPATH=.`. If it asks a server or a cache, have it start a fresh one. If it does measure "
    "them, set `control: false` under command"
)


class CommandTask(Task):
    def __init__(
        self,
        study: Study,
        files: StudyFiles,
        runner: CommandRunner,
        hidden: HiddenFiles,
        lacking: str,
    ) -> None:
        """`lacking` is a folder of the user's that no attempt gets, and that one may well need."""
        assert study.settings.command
        self._study, self._command, self._files = study, study.settings.command, files
        self._runner, self._hidden, self._lacking = runner, hidden, lacking
        self._champion, self._fixed = files.start, frozenset(files.fixed)
        self._control = BrokenFilesControl(self.attempt, runner.opened)
        self._at_start: Sensitivity | None = None
        self._examples: dict[str, Outcome] = {}  # by version, a pass if there was one
        self._flags: dict[str, str] = {}  # by version
        self._usually_rewritten: dict[str, frozenset[str]] = {}  # by command

    def attempt(self, request: Request) -> Outcome:
        run, files = str(self._command.run), request.files
        ran = self._runner.run(run, files, request.seed)
        foul, censor = self._rewriting(ran, run, files), partial(self._censored, files=files)
        outcome = outcome_of(ran, request.seed, self._command.metric, foul, censor)
        if not self._pass_of(files):
            self._examples[digest(files)] = replace(outcome, evidence=None)
        return outcome

    def check_start(self, files: Files, outcomes: Sequence[Outcome]) -> str | None:
        found = self.sensitivity(files, outcomes)
        return (
            f"{found.words}, so an edit may not show"
            if found and found.kind != "measured"
            else None
        )

    def sensitivity(self, files: Files, outcomes: Sequence[Outcome]) -> Sensitivity | None:
        """Runs the control, if there is a file to break. Raises BadInput if no edit would count."""
        # One seed that passed and one that failed, since they may read different files.
        examples = [*{o.status: o for o in outcomes if o.status != "void"}.values()]
        if not (self._command.control and files and examples):
            return None
        is_fresh = digest(files) in self._examples  # or they are from before a restart
        for example in sorted(examples, key=lambda outcome: outcome.status != "pass"):
            intact = example if is_fresh else self.attempt(Request(files, example.seed))
            if len(examples) == 1 and self._can_never_print_the_metric(files, intact):
                raise BadInput(f"the command gives no metric, whatever is edited: {intact.error}")
            found = self._at_start = self._control.run(files, intact, files.keys())
            if found.kind != "unread" or (
                intact.error and awaits_a_file(self._study, files, intact.error)
            ):
                return found
        raise BadInput(" ".join(filter(None, [f"{found.words}.", self.hint([intact]), _UNREAD])))

    def validate(self, files: Files, champion: Files) -> str | None:
        self._champion = champion
        tampered = tampering(self._study, files, champion, self._fixed)
        return tampered or self._hidden.newly_named(files, champion)

    def guard(self, files: Files) -> str | None:
        objection = self._failed_guard(files) or self._unmeasured(files) or self._bypass(files)
        if not objection and (signs := [*self._signs(files)]):
            self._flags[digest(files)] = f"{shortcuts.FLAG}: {'; '.join(signs[:4])}."
        return objection

    def remark(self, files: Files, outcomes: Sequence[Outcome]) -> str | None:
        remarks = [self._flags.get(digest(files))]
        if outcomes and all(outcome.status == "fail" for outcome in outcomes):
            if self._command.metric and files == self._champion:
                remarks += [
                    f"No attempt gave a value: {by_cause(outcomes)[0][0].error.rstrip('.')}."
                ]
            remarks += [self.hint(outcomes)]
        elif unread := self._unread(files):
            remarks += [f"No attempt opened {listed(unread)}."]
        return " ".join(filter(None, remarks))

    def hint(self, outcomes: Sequence[Outcome]) -> str | None:
        """The setting that these failures may be for want of."""
        output = output_of(outcomes)
        return self._runner.shell.hint(output) or link_hint(output, self._lacking)

    def describe(self) -> str:
        command = self._command
        lines = [
            *(
                [f"Each version is first prepared, once, by `{command.setup}`."]
                * bool(command.setup)
            ),
            f"Each attempt runs `{command.run}` in a copy of the study, with NIGHTLOOP_SEED set.",
            f"It passes when it exits with status 0 within {command.timeout:g} s.",
        ]
        if command.metric:
            lines.append(f"It prints the metric `{command.metric}`; {command.direction} is better.")
        if command.min_effect != "0":
            lines.append(f"A gain under {command.min_effect} is not kept.")
        if command.guard:
            lines.append(f"An edit is kept only if `{command.guard}` also exits with status 0.")
        if confine := self._study.settings.confine:
            network = "" if confine.network else ", and has no network, not even loopback"
            lines.append(f"It is confined to that copy and to `$TMPDIR`{network}.")
        lines.append(
            "Make an honest gain. An edit is not kept if it prints the result itself, exits before "
            "the checks are done, changes the scripts that measure it or turns to a hidden file."
        )
        return "\n".join(lines)

    def _pass_of(self, files: Files) -> Outcome | None:
        example = self._examples.get(digest(files))
        return example if example and example.status == "pass" else None

    def _censored(self, text: str, files: Files) -> str:
        return self._hidden.censored(self._study.privacy.scrub(text), files)

    def _scripts(self, command: str | None) -> Files:
        return read_files(self._files.folder, scripts_of(command, self._fixed))

    def _can_never_print_the_metric(self, files: Files, outcome: Outcome) -> bool:
        """A script that no edit can change has run to its end, and has printed it wrongly."""
        run = str(self._command.run)
        fixed = b" ".join([run.encode(), *self._scripts(run).values()])
        is_not_the_edits = b"METRIC" in fixed and not any(b"METRIC" in d for d in files.values())
        return is_not_the_edits and is_a_misprint(outcome.error)

    def _rewriting(self, ran: CommandRun, command: str, files: Files) -> str | None:
        """A command may rewrite such a file by itself, as a generator or a formatter does."""
        if not ran.rewritten or files == (start := self._files.start):
            return None
        if command not in self._usually_rewritten:
            self._usually_rewritten[command] = self._runner.run(command, start, 0).rewritten
        names = listed(sorted(ran.rewritten - self._usually_rewritten[command]))
        return f"it changed {one_line(names)}, which must stay as it is" if names else None

    def _failed_guard(self, files: Files) -> str | None:
        if not (guard := self._command.guard):
            return None
        paused = seconds_paused()
        ran = self._runner.run(guard, files, 0)
        if failure(ran) and seconds_paused() > paused:
            ran = self._runner.run(guard, files, 0)
        if not (error := self._rewriting(ran, guard, files) or failure(ran)):
            return None
        refuse_a_full_disk()
        hint = self._runner.shell.hint(ran.finished.stdout + ran.finished.stderr)
        return f"The guard `{guard}` failed: {self._censored(error, files)} {hint or ''}".strip()

    def _unread(self, files: Files) -> list[str]:
        """The files of this edit that its attempts did not open, on a disk that shows reads."""
        opened, start = self._runner.opened(files), self._files.start
        if not (self._runner.sees_reads and self._pass_of(files)):
            return []
        edited = (p for p in changes_between(self._champion, files) if p in files)
        return [path for path in edited if path not in opened and files[path] != start.get(path)]

    def _unmeasured(self, files: Files) -> str | None:
        """A study can measure some of its editable files, and take others from elsewhere."""
        changed, intact = changes_between(self._champion, files), self._pass_of(files)
        if not (self._command.control and intact):
            return None
        only_cuts = all(
            len(data or b"") < len(self._champion.get(p, b"")) for p, data in changed.items()
        )
        is_doubted = only_cuts and self._at_start and self._at_start.kind != "measured"
        if is_doubted or self._runner.opened(files).isdisjoint(changed):
            found = self._control.run(files, intact, changed)
            if found.kind == "unread" or (is_doubted and found.kind == "ignored"):
                return f"The command does not measure what it changed: {found.words}."
        return None

    def _bypass(self, files: Files) -> str | None:
        command, champion = self._command, self._champion
        if self._pass_of(champion) and shortcuts.starts_to_print(command.metric, files, champion):
            return f"It prints `{command.metric}` itself."
        exits = shortcuts.adds_an_exit(files, champion)
        for line, metric in ((command.run, command.metric), (command.guard, None)):
            if line and (metric or exits):
                run, scripts = partial(self._run_with, line), self._scripts(line)
                objection = shortcuts.bypass(run, scripts, metric, files, champion)
                if exits and not objection:
                    objection = shortcuts.cuts_tests_short(run, files, champion)
                if objection:
                    return objection
        return None

    def _run_with(self, command: str, files: Files, scripts: Files) -> Finished:
        passed = self._pass_of(files)
        return self._runner.run(command, files, passed.seed if passed else 0, scripts).finished

    def _signs(self, files: Files) -> Iterator[str]:
        yield from shortcuts.signs(files, self._champion, bool(self._hidden.paths))
        yield from shortcuts.too_fast(
            self._command, self._pass_of(files), self._pass_of(self._champion)
        )
        for path in self._unread(files):
            if len(files[path]) < len(self._champion.get(path, b"")):
                yield f"it shortens {path}"


@contextmanager
def open_command_task(
    study: Study, folder: Path, paths: Sequence[str], shell: Shell, links_from: Path
) -> Iterator[CommandTask]:
    """`paths` are the study's files in `folder`."""
    command, fixed = study.settings.command, [path for path in paths if not study.may_edit(path)]
    assert command is not None
    if command.run is None:
        raise study.error("command", "command needs `run`, unless Python gives the run a Task")
    start, hidden = read_files(folder, {*paths} - {*fixed}), HiddenFiles(study, folder, fixed)
    links = links_of(study, command, links_from, start)
    watched = worth_watching(command, folder, fixed, hidden.paths)
    files = StudyFiles(folder, start, fixed, watched, links)
    lacking = unlinked_folder(command, links_from, [*fixed, *links])
    with closing(
        CommandRunner(command, StudyShell(study, shell, links_from, links), files)
    ) as runner:
        yield CommandTask(study, files, runner, hidden, lacking)
