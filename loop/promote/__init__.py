"""`nightloop promote`: takes the champion out of the notebook, to where CI will run it."""

import json
import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path

from loop.errors import BadInput
from loop.notebook.reading import StoredRun, read_run
from loop.notebook.repository import Repository
from loop.promote.values import Champion, PromoteOptions, Promotion
from loop.records import Certificate
from loop.referee.certificate import GoalTarget
from loop.run.wiring import task_digest
from loop.study.program import Study, refuse_shared_names
from loop.system.listener import Listener

__all__ = [
    "PromoteOptions",
    "Promotion",
    "find_exports",
    "promote_champion",
    "promote_suite",
    "update_exports",
]


def promote_champion(study: Study, options: PromoteOptions, listener: Listener) -> Promotion:
    champion = _champion(study, options, listener)
    if not study.settings.browser:
        from loop.promote.command_study import promote_files

        return promote_files(champion.run, champion.certificate, options)
    from loop.promote.lone import plan_export

    if options.to is None:
        raise BadInput("give --to DIR for the test alone, such as tests/game, or --suite DIR")
    return plan_export(champion, options.to, options, listener).carried_out()


def promote_suite(
    studies: Sequence[Study], folder: Path, options: PromoteOptions, listener: Listener
) -> Promotion:
    from loop.promote.suite import plan_suite

    if options.nightly:
        raise BadInput("--nightly makes a job of its own, so give it --to in place of --suite")
    refuse_shared_names(studies)
    champions = []
    for study in studies:
        if not study.settings.browser:
            raise study.error("command", "a suite holds browser tests. Promote this one with --to")
        try:
            champions.append(_champion(study, options, listener))
        except BadInput as error:
            raise BadInput(f"{study.name}: {error}") from None
    return plan_suite(champions, folder, options, listener).carried_out()


def find_exports(study: Study) -> list[Path]:
    """The folders in its repository to which its test was promoted, alone or in a suite."""
    git = Repository(study).git
    found = []
    for path in git("ls-files", "-zco", "--exclude-standard").split("\0"):
        if (file := git.top / path).name == "settings.json":
            with suppress(OSError, ValueError, AttributeError, TypeError):
                settings = json.loads(file.read_bytes())
                is_export = "promoted" in settings or file.with_name("promoted.json").exists()
                if is_export and (file.parent / settings.get("study", ".")).samefile(study.folder):
                    found.append(file.parent)
    return found


def update_exports(
    study: Study,
    branch: str | None,
    listener: Listener,
    workers: int | None = None,
    seed: int | None = None,
    certify: bool = True,
) -> Promotion | None:
    """Promotes its champion again to each of those, in one commit. None if there is none."""
    from loop.promote.lone import plan_export
    from loop.promote.suite import plan_suite

    options = PromoteOptions(branch=branch, certify=certify, workers=workers, seed=seed)
    plans = []
    for folder in find_exports(study):
        champion = _champion(study, options, listener)
        if (folder / "promoted.json").exists():
            as_before = replace(options, nightly=(folder / "model/loop").is_dir())
            plans.append(plan_export(champion, folder, as_before, listener))
        else:
            plans.append(plan_suite([champion], folder.parent, options, listener))
    return reduce(operator.add, plans).carried_out() if plans else None


def _champion(study: Study, options: PromoteOptions, listener: Listener) -> Champion:
    run = read_run(study, listener.say)
    certificate, lack = _certificate(run)
    if lack and not options.force:
        raise BadInput(f"{lack}, or give --force to promote it all the same")
    return Champion(run, certificate)


def _certificate(run: StoredRun) -> tuple[Certificate | None, str]:
    """Or why there is none that counts."""
    history = run.history
    who = f"the champion, experiment {history.champion.number},"
    if history.altered:
        return None, f"{history.altered} changed after {who} was measured. Run again"
    granted = [certificate for certificate in history.champion_certificates if certificate.granted]
    if not granted:
        step = "Run on until it has" if run.study.settings.goal else "Set a `goal` and run again"
        return None, f"{who} has no certificate. {step}"
    if (target := GoalTarget.of(run.study.settings)) and not target.is_certified(history):
        return None, f"{who} has no certificate for {target}, only for less. Run on until it has"
    if history.baseline.task != task_digest(run.study, history.baseline.vision):
        return None, f"{who} was certified on a task that you have since changed. Run again"
    return granted[-1], ""
