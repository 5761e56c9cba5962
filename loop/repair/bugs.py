"""Evidence of a bug in the game, which no edit may excuse."""

import re
from collections.abc import Iterator

from loop.browser.site import Site
from loop.errors import Outage
from loop.records import Outcome
from loop.repair.certified import Certified, notes_of, stills_of

# An error message, or what a program shows when it has lost a value or a translation.
_TROUBLE = re.compile(
    r"(?i:error|fail|unable|problem(?! ?gam)|wrong|connection|(dis|re)connect|expired|timed ?out"
    r"|unavailable|maintenance|insufficient|reload|refresh|retry|invalid|denied|oops|could ?n.t"
    r"|offline|no ?internet|not ?(found|available|respond)|please ?try ?again|again ?later"
    r"|undefined|\bnull\b|\[object)|NaN|\{\w*\}|%[sd]\b|[A-Za-z]{2}_[A-Za-z]{2}"
)
_FAULTS = "page error", "the page crashed", "the canvas lost"
_FAILED_REPLY = re.compile(r"^[A-Z]+ (\S+) answered (5\d\d)$", re.MULTILINE)
_DOWN = "502", "503", "504"
_DIALOG = re.compile(r"^( *)- (?:alert|dialog).*(?:\n\1 .*)*", re.MULTILINE)


def tells_of_trouble(words: str) -> bool:
    return bool(_TROUBLE.search(words))


def has_failed(outcome: Outcome) -> bool:
    """As the export would have."""
    return outcome.status == "fail" or bool(outcome.breaches)


def proof_of_a_bug(outcome: Outcome, certified: Certified, site: Site) -> str | None:
    """Raises Outage for a part of the site that is down."""
    return next(_proofs(outcome, certified, site), None)


def _proofs(outcome: Outcome, certified: Certified, site: Site) -> Iterator[str]:
    yield from (f"The game broke an invariant: {breach}" for breach in outcome.breaches)
    if outcome.status == "fail":
        for reply in _FAILED_REPLY.finditer(notes_of(outcome, "Errors")):
            if site.owns(f"http://{reply[1]}"):
                if reply[2] in _DOWN:
                    raise Outage(f"the site is down: {reply[0]}")
                yield f"The server failed: {reply[0]}"
        if outcome.error.startswith("`errors: fail`"):
            yield f"The game had an error: {outcome.error.partition('had one: ')[2]}"
        usual = {words for o in certified.certificate.outcomes for words in o.suspicions}
        for words in outcome.suspicions:
            if words.startswith(_FAULTS) and words not in usual:
                yield f"The game had an error: {words}"
        for dialog in _DIALOG.finditer(notes_of(outcome, "Accessibility")):
            said = (line.strip(" -") for line in dialog[0].splitlines() if "/url:" not in line)
            yield from (f"The page shows an error: {s}" for s in said if tells_of_trouble(s))
    for frame in _frames_in_doubt(outcome, certified):
        if any(tells_of_trouble(line.text) for line in certified.read(frame)):
            said = (line.text for line in certified.new_lines(frame))
            yield from (f'The game shows an error: "{s}"' for s in said if tells_of_trouble(s))


def _frames_in_doubt(outcome: Outcome, certified: Certified) -> list[bytes]:
    """Those that an edit has given a new name, and the one on which a failure ended."""
    stills = stills_of(outcome) if certified.films else ()
    named = [still for still in stills if certified.is_a_new_state(still.answer)]
    return [still.frame for still in (*named, *(stills[-1:] if outcome.status == "fail" else ()))]
