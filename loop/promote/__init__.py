"""`nightloop promote`: takes the champion out of the notebook, to where CI will run it."""

from loop.errors import BadInput
from loop.notebook.reading import StoredRun, read_run
from loop.promote.values import PromoteOptions, Promotion
from loop.records import Certificate
from loop.referee.certificate import GoalTarget
from loop.run.wiring import task_digest
from loop.study.program import Study
from loop.system.listener import Listener

__all__ = ["PromoteOptions", "Promotion", "promote_champion"]


def promote_champion(study: Study, options: PromoteOptions, listener: Listener) -> Promotion:
    run = read_run(study, listener.say)
    certificate, lack = _certificate(run)
    if lack and not options.force:
        raise BadInput(f"{lack}, or give --force to promote it all the same")
    if study.settings.browser:
        from loop.promote.browser_study import promote_test

        return promote_test(run, certificate, options, listener)
    from loop.promote.command_study import promote_files

    return promote_files(run, certificate, options)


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
