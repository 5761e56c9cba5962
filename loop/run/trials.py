"""Asks each of a night's models one trial question, and says what the night is likely to cost."""

import math
from collections.abc import Callable, Mapping
from contextlib import closing

from loop.coders.model import ModelCoder
from loop.errors import LimitReached, Outage
from loop.models import Ledger, Role, open_model
from loop.models.quota import FREE_TIER
from loop.models.trial import TrialResult, try_vision
from loop.study.program import Study
from loop.study.settings import Backend, Limits
from loop.system.text import counted, span

# In an experiment. The demo asks vision about as often, its certificate included.
_QUESTIONS: Mapping[Role, int] = {"coder": 1, "vision": 100}
_SLOW_VISION = 2  # seconds


def try_model(
    study: Study, backend: Backend, role: Role, ledger: Ledger, say: Callable[[str], None]
) -> TrialResult:
    with closing(open_model(backend, role, ledger, study.env, say)) as model:
        if role == "vision":
            return try_vision(model)
        return ModelCoder(model).trial(with_picture=bool(study.settings.browser and backend.images))


def in_words(name: object, result: TrialResult) -> str:
    took = f"{name} answered a trial question in {span(result.seconds)}"
    return f"{took}, but {result.mistake}" if result.mistake else took


def advice(role: Role, result: TrialResult) -> str | None:
    if result.mistake:
        return "A night would probably go no better. Check `max_tokens`, or choose another model."
    if role == "vision" and result.seconds > _SLOW_VISION:
        return "If the game needs a quick response to what it shows, choose a faster model."
    return None


def privacy_notice(backend: Backend) -> str | None:
    """Only a 429 shows that a key is free, and by then the pictures have been sent."""
    return (
        f"Check that the Gemini key is not on the free tier. {FREE_TIER}"
        if backend.provider == "gemini"
        else None
    )


def likely_cost(results: Mapping[Role, TrialResult], limits: Limits) -> str:
    each = sum(_QUESTIONS[role] * result.usd_a_question for role, result in results.items())
    if not each:
        return "the models cost nothing, by their `prices`"
    price = f"about ${each:.2f}" if each >= 0.005 else "under a cent"
    words = f"an experiment is likely to cost {price}"
    if limits.usd is not None and (limits.experiments or math.inf) * each > limits.usd:
        affordable = counted(int(limits.usd / each), "experiment")
        return f"{words}, so limits.usd (${limits.usd:g}) pays for about {affordable}"
    count = limits.experiments or 50
    return f"{words}, and a night of {counted(count, 'experiment')} about ${count * each:.2f}"


def try_models(
    study: Study, backends: Mapping[Role, Backend], ledger: Ledger, say: Callable[[str], None]
) -> None:
    """At the start of a run. Only a failure that would not pass by itself stops it."""
    results: dict[Role, TrialResult] = {}
    models = {role: backend for role, backend in backends.items() if backend.is_model}
    for notice in {*filter(None, map(privacy_notice, models.values()))}:
        say(notice)
    for role, backend in models.items():
        try:
            results[role] = result = try_model(study, backend, role, ledger, say)
        except (Outage, LimitReached) as error:
            if isinstance(error, LimitReached) and error.limit != "usd":
                raise
            say(f"{role}: no answer to a trial question. {error}")
        else:
            say(f"{role}: {in_words(backend, result)}. {advice(role, result) or ''}".strip())
    if results and len(results) == len(models):
        say(likely_cost(results, study.settings.limits))
