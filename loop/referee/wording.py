"""What the notebook stores, in words that need no manual. Old notebooks read the same way."""

import re
from collections.abc import Mapping

from loop.records import JUDGE_MET, Certificate, Control, Outcome, Record
from loop.referee.history import WITHDRAWN
from loop.system.text import one_line

ONLY_STARTS = "shows only that the game starts"  # in the reason of such a certificate
_RESPONDED = "game responded"
_REGION = r"\[[\d., ]+\]"

Rewordings = Mapping[str, str]  # by pattern

_ANY_TEXT: Rewordings = {
    JUDGE_MET: _RESPONDED,
    "([Tt]he) judge was met": rf"\1 {_RESPONDED}",
    "the judge was not met": "the game did not respond",
    r" The search gets its failures to mend\.": "",
    r"The search gets the bugs that it misses\.": "It misses too many planted bugs.",
    rf"(the main picture|the meter `\w+`), at {_REGION},": r"\1",
    rf"the words at {_REGION} tell of the round before": "the result's text is a round late",
}
_CATCHES: Rewordings = {r" It catches \d+ of \d+ planted bugs? \(\d+%\)\.": ""}
_EXPERIMENT: Rewordings = {
    r"(?s)^(?:A better|Less code|More passes).*? The guard ": (
        "It would have been kept, but the guard "
    ),
    r"^A (better|worse) [^:]+:": r"It is \1:",
    r"; beside it the champion had (.+?), and lost (\d+ of \d+) pairs": (
        r"; the champion had \1. The edit won \2 runs side by side"
    ),
    "the champion had": "the best version until then had",
    "Measured afresh:": "After that trial, new attempts gave it its score:",
}
_CERTIFICATE: Rewordings = {
    r" \(interval [^)]*\)| over the whole run": "",
    r"attempts show a median of ([^,]+), with 95% confidence": (
        r"attempts gave \1. So, with 95% confidence, its true median is \1"
    ),
    "attempts show a pass rate": "attempts passed. That shows a true pass rate",
    r"attempts show (at least \d+%), short of the goal of": (
        "attempts passed. A less reliable test could do as well by luck, so that "
        r"only shows a true pass rate of \1, and the goal is"
    ),
    "fresh pairs": "reruns side by side",
}
_CUT_SHORT = re.compile(r"Cut short: |limits\.\w+ left no room")
BARE_ASSERTION = re.compile(r"AssertionError(: assert (False|not True))?")


def _reworded(text: str, rewordings: Rewordings) -> str:
    for pattern, words in rewordings.items():
        text = re.sub(pattern, words, text)
    return text


def plain(text: str) -> str:
    return _reworded(text, _ANY_TEXT)


def medians_in_words(text: str) -> str:
    """In "1.5 (4/5)", the count is only of the attempts that gave a number."""

    def words(found: re.Match[str]) -> str:
        values, attempts = map(int, found.groups())
        notes = [f"median of {values}"] * (values > 1)
        notes += [f"{attempts - values} failed"] * (values < attempts)
        return f" ({', '.join(notes)})" if notes else ""

    return re.sub(r"(?<=\d) \((\d+)/(\d+)\)", words, text)


def reason_in_words(record: Record) -> str:
    """Older baselines also say why the clock changed, which is not about their own score."""
    reason = _reworded(plain(record.reason.removesuffix(record.clocks_differ).strip()), _EXPERIMENT)
    if record.verdict == "keep":  # a certificate may have counted its catches again
        reason = _reworded(reason, _CATCHES)
    has_values = any(outcome.value is not None for outcome in record.played)
    return medians_in_words(reason) if has_values else reason


def failure_in_words(outcome: Outcome, longest: int = 1000) -> str:
    """With the line of the test between backticks."""
    error, line = one_line(plain(outcome.error), longest), one_line(outcome.line)
    if line and BARE_ASSERTION.fullmatch(error):
        error = "a check failed"
    return f"{error} at `{line}`" if line else error


def control_in_words(control: Control) -> str:
    if control.flaw or not control.survived:
        return plain(control.words)
    words = "The test fails when the game ignores the player, as it should."
    if control.unreached:
        checked, met = len(control.survived), len(control.survived) + len(control.unreached)
        words += f" That was checked on only {checked} of the {met} routes that it takes."
    return words


def certificate_status(certificate: Certificate) -> str:
    if certificate.granted:
        return "granted"
    if certificate.reason.startswith(WITHDRAWN):
        return "withdrawn"
    return "unfinished" if _CUT_SHORT.search(certificate.reason) else "refused"


def certificate_line(certificate: Certificate) -> str:
    reason = _reworded(plain(certificate.reason), _CERTIFICATE)
    return f"Certificate {certificate_status(certificate)}: {reason}"
