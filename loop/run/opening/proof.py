"""What a pass of the champion proves, what it does not, and the evidence for both."""

from collections import Counter
from collections.abc import Iterator

from loop.records import MutantResult
from loop.referee.catches import Catches, described
from loop.referee.history import History
from loop.referee.score import Score
from loop.referee.wording import certificate_line, control_in_words, plain
from loop.run.summary import RunSummary
from loop.study.settings import Browser, Command
from loop.system.text import counted
from loop.tasks.command.shortcuts import FLAG

_KINDS = {
    "input": "lost or doubled input",
    "server lies": "wrong numbers from the server",
    "screen lies": "wrong numbers on screen",
    "request": "a wrong stake",
    "network": "network failures",
    "picture": "frozen or blank pictures",
    "page": "page errors",
}
_MISSES = {
    "survived": "did not notice them",
    "not_reached": "never ran into them",
}


def proven(summary: RunSummary) -> list[str]:
    history, settings = summary.history, summary.settings
    control, lines = history.control(history.champion), list[str]()
    if summary.task_has_changed:
        lines.append("program.md has changed since, so the checks of that night are not listed.")
    elif settings.browser:
        lines += _checks_of_a_game(settings.browser, any(o.breaches for o in history.played))
    elif settings.command:
        lines += _checks_of_a_command(settings.command)
    if control.survived and not control.flaw:
        lines.append(control_in_words(control))
    results = history.mutants(history.champion)
    if (known := Catches(results)).caught:
        lines.append(f"The test caught {known}, by failing on them: {_by_kind(known.caught)}.")
    if (fresh := Catches(results, fresh=True)).rate is not None:
        lines.append(f"Of others, planted last and hidden from the coder, it caught {fresh}.")
    return lines


def _checks_of_a_game(browser: Browser, has_bugs: bool) -> Iterator[str]:
    rounds = f" in each of {browser.rounds} rounds" if browser.rounds > 1 else ""
    signs = ", and ".join(condition.describe() for condition in browser.judge)
    yield f"The game responded to the player{rounds}: {signs}."
    if browser.invariants:
        rules = " and ".join(f"`{rule}`" for rule in browser.invariants)
        but = ", except in the game bugs reported here" * has_bugs
        yield f"After each round, the numbers on screen obeyed {rules}{but}."
    if browser.errors == "fail":
        ignored = ", but for those that program.md ignores" if browser.ignore_errors else ""
        yield f"The page had no uncaught exception, crash or failed asset{ignored}."
    yield (
        "The test's code also ran to its end, with no failed wait or assertion. The checks above "
        "are not in that code: program.md sets them, and CI makes them too."
    )


def _checks_of_a_command(command: Command) -> Iterator[str]:
    what = f"`{command.run}`" if command.run else "your Python task"
    if command.metric:
        yield (
            f"Each attempt ran {what} for a value of `{command.metric}`. A version's score is the "
            f"median of its values, and {command.direction} is better."
        )
    else:
        yield f"The attempt ran {what}, which succeeded."
    if command.guard:
        yield f"Each edit also had to pass the guard, `{command.guard}`, before it was kept."


def _by_kind(caught: list[MutantResult]) -> str:
    counts = Counter[str](result.mutant.kind for result in caught)
    return ", ".join(f"{words} ({counts[kind]})" for kind, words in _KINDS.items() if counts[kind])


def unproven(summary: RunSummary) -> list[str]:
    history, settings = summary.history, summary.settings
    champion, results = history.champion, history.mutants(history.champion)
    lines = []
    for status, words in _MISSES.items():
        if missed := [result for result in results if result.status == status]:
            names = plain(described(missed, len(missed)))
            lines.append(f"Planted bugs not caught, since the test {words}: {names}.")
    if settings.browser and Score(history.champion_outcomes).passes:
        if not history.control(champion).survived:
            lines.append("It was never checked that the test fails on a game that ignores input.")
        if results:
            lines.append("Kinds of bug that were not planted may pass unnoticed.")
        else:
            lines.append("No bugs were planted, so it is not known which ones the test catches.")
    for certificate in history.champion_certificates[-1:]:
        if never := [event for event, count in certificate.seen.items() if not count]:
            lines.append(f"No attempt saw {' or '.join(never)}, so that is untested.")
    if settings.command and not settings.command.guard and summary.kept:
        lines.append("No `guard` is set, so nothing else checked that the edits broke nothing.")
    lines += [plain(champion.remark)] if champion.remark else []
    flagged = (r for r in summary.kept if r.remark.startswith(FLAG) and r is not champion)
    return lines + [f"Experiment {record.number}: {record.remark}" for record in flagged]


def _scored_attempts(history: History) -> dict[str, Score]:
    """The parts of the champion's score, by when they were made."""
    champion = history.champion
    parts = {
        "when it became the best": champion.fair_outcomes,
        "beside later edits": [o for r in history.challengers for o in r.rivals if not o.role],
        "for the certificate": [
            o for c in history.champion_certificates for o in c.outcomes if not o.role
        ],
    }
    scores = {when: Score(history.honest(champion, part)) for when, part in parts.items()}
    return {when: score for when, score in scores.items() if score.attempts}


def evidence(summary: RunSummary) -> list[str]:
    history = summary.history
    score, parts = Score(history.champion_outcomes), _scored_attempts(history)
    which = "experiment" if history.champion.verdict == "keep" else "as measured in experiment"
    if score.value is None:
        result = f"passed {score.passes} of {counted(score.attempts, 'attempt')}"
        shares = [f"{part.passes} of {part.attempts} {when}" for when, part in parts.items()]
    else:
        result = f"has a median of {score.value:.6g} from {counted(score.passes, 'value')}"
        shares = [f"{part.passes} {when}" for when, part in parts.items()]
    split = f": {', '.join(shares)}" * (len(shares) > 1)
    lines = [f"The best version, {which} {history.champion.number}, {result}{split}."]
    if excused := sum(outcome.is_excused for outcome in score.outcomes):
        lines.append(f"In {excused} of those the test rightly failed, on the game's own bug.")
    if certificates := history.champion_certificates:
        lines.append(certificate_line(certificates[-1]))
    elif score.passes:
        lines.append(
            "It has no certificate (a final check on fresh attempts), so luck is possible."
        )
    return lines
