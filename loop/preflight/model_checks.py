"""The doctor's checks of the coder and of vision: their keys, a trial of each, and the cost."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from loop.browser.site import may_probe
from loop.coders.command import CommandCoder
from loop.errors import LimitReached, NightloopError, QuotaSpent
from loop.models import Ledger, Role, open_model
from loop.models.trial import TrialResult
from loop.preflight.diagnoses import Diagnosis, of_error
from loop.referee.history import History
from loop.run.trials import advice, in_words, likely_cost, privacy_notice, try_model
from loop.run.wiring import choose, open_coder
from loop.study.program import Study
from loop.study.settings import Backend
from loop.system.listener import Listener
from loop.system.text import span


def check_models(
    study: Study, history: History, listener: Listener, trial: bool
) -> Iterator[Diagnosis]:
    roles: list[Role] = ["coder", "vision"] if study.settings.browser else ["coder"]
    results: dict[Role, TrialResult] = {}
    is_all_priced = True
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder, "ledger"), study.settings.limits.usd)
        for role in roles:
            try:
                backend = choose(study, role, history)
                yield _key(study, role, backend, ledger, trial)
            except NightloopError as error:
                is_all_priced = False
                yield of_error(f"{role} key", error)
                continue
            try:
                if trial and backend.is_model:
                    listener.doing(f"asking {backend} a trial question")
                    results[role] = try_model(study, backend, role, ledger, listener.say)
                    fix = advice(role, results[role]) or ""
                    words = in_words(backend, results[role])
                    yield Diagnosis(role, "warn" if fix else "ok", words, fix)
                elif trial and backend.provider == "command":
                    yield _agent(study, backend, ledger, listener)
            except NightloopError as error:
                is_all_priced = False
                yield _unanswered(role, error)
    if results and is_all_priced:
        yield Diagnosis("cost", "ok", likely_cost(results, study.settings.limits))


def _key(study: Study, role: Role, backend: Backend, ledger: Ledger, trial: bool) -> Diagnosis:
    check, browser = f"{role} key", study.settings.browser
    if backend.is_model:
        open_model(backend, role, ledger, study.env)
        words = f"{backend} has its key and address" + ("" if trial else "; it was not called")
        return Diagnosis(check, "ok", ". ".join(filter(None, [words, privacy_notice(backend)])))
    if backend.provider == "explorer" and not (browser and may_probe(browser)):
        fix = "Set ANTHROPIC_API_KEY or `coder`" + (", or `probe: true`." if browser else ".")
        return Diagnosis(
            check, "warn", "none is set, and the explorer cannot serve this study", fix
        )
    return Diagnosis(check, "ok", f"`{backend.provider}` needs none")


def _agent(study: Study, backend: Backend, ledger: Ledger, listener: Listener) -> Diagnosis:
    listener.doing("giving the coder command a trial turn")
    with open_coder(study, backend, None, ledger, listener) as coder:
        assert isinstance(coder, CommandCoder)
        result = coder.trial()
    words = f"the command took a trial turn in {span(result.seconds)}"
    if not result.mistake:
        return Diagnosis("coder", "ok", words)
    fix = (
        "Allow an agent to edit files without asking, as in docs/models.md. "
        "A script that does not read its brief needs no fix."
    )
    return Diagnosis("coder", "warn", f"{words}, but {result.mistake}", fix)


def _unanswered(role: Role, error: NightloopError) -> Diagnosis:
    if isinstance(error, QuotaSpent):
        return Diagnosis(role, "warn", str(error), "A run waits for that, if limits.hours allows.")
    if isinstance(error, LimitReached):
        return Diagnosis(role, "warn", "limits.usd is too low for one question", str(error))
    return of_error(role, error)
