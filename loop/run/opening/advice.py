"""What kept a night from its goal, and the command to type next."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from loop.coders.outside import NAME as BY_HAND
from loop.records import Outcome, Stop
from loop.referee.catches import Catches
from loop.referee.certificate import Claim, GoalTarget
from loop.referee.game_bugs import is_nearly_always_broken
from loop.referee.history import History
from loop.referee.score import Score, by_cause
from loop.referee.wording import control_in_words, failure_in_words, plain
from loop.run.summary import RunSummary
from loop.study.program import Study
from loop.study.settings import Provider
from loop.system.text import counted, one_line

_MORE_EXPERIMENTS = 10
_EXPLORER: Provider = "explorer"


@dataclass(frozen=True)
class NextStep:
    advice: str
    arguments: tuple[str, ...]  # of `nightloop`


def obstacles(summary: RunSummary) -> list[str]:
    if summary.is_certified:
        return []
    if any(certificate.granted for certificate in summary.history.champion_certificates):
        return ["Its certificate is for less than program.md now asks."]
    return [*_failures(summary), *_short_of_the_goal(summary), *_wasted_edits(summary)]


def failures_by_cause(history: History) -> list[list[Outcome]]:
    """The champion's, in whichever round they came."""
    return by_cause(replace(o, stage="") for o in Score(history.champion_outcomes).outcomes)


def _failures(summary: RunSummary) -> Iterator[str]:
    history = summary.history
    score, control = Score(history.champion_outcomes), history.control(history.champion)
    if control.flaw:
        yield control_in_words(control)
    elif groups := failures_by_cause(history):
        first, failures = groups[0][0], score.attempts - score.passes
        is_stuck = summary.settings.browser and not score.passes
        stage = f", and most got no further than “{plain(score.stage)}”" if is_stuck else ""
        share = "The cause" if len(groups) == 1 else f"The commonest cause, in {len(groups[0])}"
        yield (
            f"The best version failed {failures} of its {counted(score.attempts, 'attempt')}"
            f"{stage}. {share}: {failure_in_words(first, 300)}."
        )
    if is_nearly_always_broken(score.outcomes):
        yield "The game's own bug failed nearly every attempt, so no pass rate can be shown."


def _short_of_the_goal(summary: RunSummary) -> Iterator[str]:
    history, target = summary.history, GoalTarget.of(summary.settings)
    score, results = Score(history.champion_outcomes), history.mutants(history.champion)
    if target is None or history.altered or not score.passes:
        return
    if results and not target.catches_enough(results):
        yield f"The test catches {Catches(results)}, and the goal is {target.catch_rate:.0%}."
    elif score.value is not None and not target.looks_met(score):
        yield f"Its median is {score.value:.6g}, and the goal is {target}."
    elif (claim := Claim(target, history)).is_open:
        hits = "reach the goal" if target.direction else "pass"
        needs = f"To rule out luck, it needs {claim.needed} more attempts in a row to {hits}"
        has_missed = target.tally(o for c in history.champion_certificates for o in c.outcomes)[1]
        why = ", since its misses stay on record. A better version starts a new count"
        yield f"{needs}{why * bool(has_missed)}."


def _wasted_edits(summary: RunSummary) -> Iterator[str]:
    tried = [r for r in summary.history.challengers if r.verdict != "void"]
    if tried:
        yield f"Since the best version, {counted(len(tried), 'edit')} failed to improve on it."
    for reason, count in Counter(r.reason for r in tried if r.verdict == "invalid").most_common(1):
        yield f"{count} of those could not be used: {one_line(reason, 300)}"


def next_step(summary: RunSummary, study: Study) -> NextStep:
    history, coder = summary.history, summary.history.records[-1].coder
    if summary.is_running:
        return NextStep("See what the night is doing now.", ("status",))
    if summary.shows_only_a_start:
        advice = "Choose a `judge` in program.md that only real play meets, and run again."
        return NextStep(advice, ("doctor",))
    if summary.is_certified and not summary.task_has_changed:
        return _promotion(summary, study)
    if coder == BY_HAND and not history.stop:
        return NextStep("Take another turn at editing.", ("brief",))
    step = _resumption(summary)
    # A command that a notebook holds may be anyone's, so it is not offered for pasting.
    again = " If you gave `--coder`, give it again." * coder.startswith("command:")
    return replace(step, advice=step.advice + again)


def _promotion(summary: RunSummary, study: Study) -> NextStep:
    if not (browser := summary.settings.browser):
        advice = "Commit the winning files on a new branch, for review. Nothing is pushed."
        return NextStep(advice, ("promote", "--branch", f"{study.name}-winner"))
    has_bugs = any(outcome.breaches for outcome in summary.history.played)
    advice = "Commit the test and a CI workflow on a new branch. Nothing is pushed."
    advice += " It will fail in CI on the game's bug, so report that first." * has_bugs
    place = "--to", f"tests/{study.name}", "--branch", f"{study.name}-test"
    return NextStep(advice, ("promote", *place, *["--nightly"] * browser.needs_a_vision_model))


def _resumption(summary: RunSummary) -> NextStep:
    history, stop = summary.history, summary.history.stop
    if history.altered or summary.task_has_changed:
        return NextStep("Measure the study as it now is.", ("run",))
    if is_nearly_always_broken(history.champion_outcomes):
        return NextStep("Have the game's bug fixed, and then carry on.", ("run",))
    if not summary.settings.goal and summary.kept and stop and stop.reason != "environment":
        advice = "To have the result certified, set a `goal` in program.md and run again."
        return NextStep(advice, ("run",))
    if stop is None or stop.reason in ("interrupted", "error"):
        has_failed = any(outcome.status == "fail" for outcome in history.champion_outcomes)
        mend = " The coder is shown the failures, and tries to mend them." * has_failed
        return NextStep(f"Carry on from where the night stopped.{mend}", ("run",))
    if stop.reason == "environment":
        return NextStep(
            "Mend what stopped the night, check the set-up, and run again.", ("doctor",)
        )
    if stop.reason == "plateau":
        advice = "Tell the coder how to get past this, in the strategy in program.md."
        if history.records[-1].coder == _EXPLORER:
            advice = (
                "The built-in coder can do no more. Set ANTHROPIC_API_KEY, and let a model try."
            )
            return NextStep(advice, ("run", "--coder", "anthropic"))
        return NextStep(
            advice + " Raise `limits.plateau` too." * ("limits." in stop.words), ("run",)
        )
    return _more_room(stop, history.experiment_count)


def _more_room(stop: Stop, experiments: int) -> NextStep:
    """A night stops short of its hours and dollars, so twice what it used may not be more."""
    flags = {
        "experiments": experiments + max(experiments, _MORE_EXPERIMENTS),
        "hours": math.ceil(2 * stop.seconds / 3600) + 1,
        "usd": math.ceil(2 * stop.usd) + 1,
    }
    if stop.reason not in flags:
        return NextStep(f"Raise `limits.{stop.reason}` in program.md, and carry on.", ("run",))
    advice = "Carry on with a higher limit. A hint in program.md's strategy may help a model."
    return NextStep(advice, ("run", f"--{stop.reason}", str(flags[stop.reason])))
