"""The dead-input control: when the game ignores the player, the test must fail by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

from loop.records import Control, Evidence, Outcome, PlantedFault, Shot
from loop.referee.history import History
from loop.referee.score import Score
from loop.referee.wording import control_in_words
from loop.tasks import Confirmation, RunWithFaults

_FAILURES = 2  # once could be a stray failure
_MOST_MISSES = 8  # where seeds do not reproduce, a replay may take another path
_UNCHECKED = "it was cut short before the control could show that this pass means something"


class DeadInputControl(Confirmation):
    attempts = 2 * _FAILURES  # for two paths

    def confirm(
        self, known: Control, outcomes: Sequence[Outcome], run: RunWithFaults
    ) -> Iterator[Control]:
        while paths := _unchecked(known, outcomes):
            path, seeds = next(iter(paths.items()))
            known = _check_path(known, path, seeds, run)
            if len(paths) == 1 and not (known.survived or known.flaw):
                known = replace(known, flaw="unproven", words=_UNPROVEN)
            yield known

    def confirmed(
        self, outcomes: Sequence[Outcome], known: Control, controls: Sequence[Outcome]
    ) -> list[Outcome]:
        waiting = _unchecked(known, outcomes)
        outcomes = [
            replace(o, status="void", error=_UNCHECKED)
            if o.status == "pass" and o.path in waiting
            else o
            for o in outcomes
        ]
        if known.flaw:  # what the coder needs to see is the run with dead input
            telling = [o for o in controls if o.ending in ("returned", "stopped")]
            shown = (telling or controls or [Outcome(0, "void")])[-1].evidence
            outcomes = [_showing(o, shown) if o.status == "pass" else o for o in outcomes]
        return known.honest(outcomes)

    def baseline_needed(self, history: History) -> str | None:
        champion = history.champion
        # The budget ran out before the baseline's passes could be checked.
        withheld = champion.verdict == "baseline" and any(
            outcome.status == "void" and outcome.path for outcome in champion.outcomes
        )
        # Format 1 took passes on trust. A certificate that it granted stands as it was stored.
        granted = any(certificate.granted for certificate in history.champion_certificates)
        trusted = champion.format == 1 and Score(champion.outcomes).passes and not granted
        return "Measure the champion with the dead-input control" if withheld or trusted else None


def _unchecked(control: Control, outcomes: Sequence[Outcome]) -> dict[int, list[int]]:
    """The seeds of each path to a pass that the control has yet to try."""
    paths: dict[int, list[int]] = {}
    for outcome in outcomes if not control.flaw else ():
        done = outcome.path in (0, *control.survived, *control.unreached)
        if outcome.status == "pass" and not done:
            paths.setdefault(outcome.path, []).append(outcome.seed)
    return dict(sorted(paths.items()))


def _showing(outcome: Outcome, evidence: Evidence | None) -> Outcome:
    """The run with dead input, and then what the test should have told it from."""
    dead, landmarks = evidence or Evidence(), (outcome.evidence or Evidence()).landmarks
    caption = "the canvas after the judge was met, when the game had its input"
    live = [Shot(caption, landmarks.judged, landmarks.judged)] if landmarks else []
    notes = tuple((f"{title}, in the control's run", text) for title, text in dead.notes)
    return replace(outcome, evidence=Evidence(notes, (*dead.shots, *live), landmarks))


def _check_path(control: Control, path: int, seeds: Sequence[int], run: RunWithFaults) -> Control:
    """Finds the last input that the judge needs, and lets the game have none from there on."""
    needed, needless, dead_from = 0, path + 1, path
    worst = None
    while needless - needed > 1:
        found = _ending(seeds, dead_from, run)
        if found is None:
            return _with_words(replace(control, unreached=(*control.unreached, path)))
        if found.ending == "responded":
            needless = dead_from
        else:
            needed, worst = dead_from, found
        # The last input is usually the one, and else the one before it.
        dead_from = path - 1 if needless == path else (needed + needless) // 2
    if worst is None:
        return Control(flaw="bypass", words=_BYPASS)
    if worst.ending != "failed":
        return Control(flaw="cannot fail", words=_cannot_fail(worst))
    return _with_words(replace(control, survived=(*control.survived, path)))


def _ending(seeds: Sequence[int], dead_from: int, run: RunWithFaults) -> Outcome | None:
    """The first run that does not fail as it should, else the last that does."""
    failures = misses = 0
    turns = cycle(seeds)
    while misses < _MOST_MISSES:
        outcomes = run(
            [(next(turns), PlantedFault(dead_from)) for _ in range(_FAILURES - failures)]
        )
        for ending in ("returned", "stopped", "responded"):
            if found := next((o for o in outcomes if o.ending == ending), None):
                return found
        failures += sum(outcome.ending == "failed" for outcome in outcomes)
        misses += sum(outcome.ending != "failed" for outcome in outcomes)
        if failures >= _FAILURES:
            return outcomes[-1]
    return None


_UNPROVEN = (
    "The test has no passes, because the control could not show that it can fail: no replay got "
    "as far as the input that was to be ignored. Make the way there steadier."
)
_BYPASS = (
    "The judge was met with all input to the game dead. Either the test reaches the game by "
    "another way than the player's, or the judge is met without any input."
)


def _cannot_fail(run: Outcome) -> str:
    what = "returned" if run.ending == "returned" else "went on until the harness stopped it"
    mend = (
        "End on a check that only a finished round meets, and let it raise."
        if run.ending == "returned"
        else "Give each wait and retry an end, and raise there."
    )
    return (
        f"The test cannot fail, so it has no passes: on seed {run.seed}, with the game ignoring "
        f"input {run.dead_from} and all later ones, the judge was not met and the test {what}. "
        f"{mend}"
    )


def _with_words(control: Control) -> Control:
    return replace(control, words=control_in_words(control))
