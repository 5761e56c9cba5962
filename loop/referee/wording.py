"""What the notebook stores, in words that need no manual. Old notebooks read the same way."""

import re

from loop.records import JUDGE_MET, Certificate, Control, Record
from loop.referee.history import WITHDRAWN

ONLY_STARTS = "shows only that the game starts"  # in the reason of such a certificate
_RESPONDED = "game responded"
_PLAIN = {
    JUDGE_MET: _RESPONDED,
    "the judge was met": f"the {_RESPONDED}",
    "The judge was met": f"The {_RESPONDED}",
    "the judge was not met": "the game did not respond",
    "The search gets its failures to mend.": "The night went back to editing, for fewer failures.",
    "The search gets the bugs that it misses.": "The night went back to editing, to catch more.",
}
_JARGON = re.compile("|".join(map(re.escape, _PLAIN)))
_CUT_SHORT = re.compile(r"Cut short: |limits\.\w+ left no room")


def plain(text: str) -> str:
    return _JARGON.sub(lambda found: _PLAIN[found[0]], text)


def reason_in_words(record: Record) -> str:
    """Older baselines also say why the clock changed, which is not about their own score."""
    return plain(record.reason.removesuffix(record.clocks_differ).strip())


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
    return f"Certificate {certificate_status(certificate)}: {plain(certificate.reason)}"
