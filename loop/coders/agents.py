"""What the well-known agent programs say when they cannot work, and which keys they read."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from dateutil import parser, tz

from loop.errors import EnvironmentFailure, Outage
from loop.models.quota import quota_spent, seconds_to_a_new_day

_CANNOT_GO_ON = re.compile(
    r"credit balance is too low|insufficient_quota|billing_error|quota exceeded\. check your plan"
    r"|please run /login|invalid api key|401 unauthorized|please set an auth method",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"(hit|reached) your (\w+ )?limit|usage[ _]limit[ _]reached|quota will reset after"
    r"|(?P<daily>exhausted your daily quota|quota exceeded.*per ?day)",
    re.IGNORECASE,
)
_DOWN = re.compile(
    r"\b(overloaded(_error)?|rate_limit_(error|exceeded)|rate limit (reached|exceeded)"
    r"|too many requests|service unavailable|(API Error|status|HTTP|rejected)\W{1,3}(429|5\d\d)"
    r"|unable to connect to API|model is at capacity|stream disconnected before completion"
    r"|quota exceeded)\b",
    re.IGNORECASE,
)
_AFTER = re.compile(r"(?:again in|reset after|resets in) ((?:\d+ ?[dhms][a-z]*,? ?)+)")
_AT = re.compile(r"(?:resets|again at) (.{1,40}?[ap]m)\b(?: \(([\w/+-]+)\))?", re.IGNORECASE)
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_WINDOW = 5 * 3600  # a subscription's, for when no time is named
_MARGIN = 60  # the times are given to the minute

_KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}


def service_failure(said: str, problem: str) -> EnvironmentFailure | None:
    """An agent says only in words why its own model failed. `problem` is for the person."""
    if _CANNOT_GO_ON.search(said):
        return EnvironmentFailure(problem)
    if spent := _SPENT.search(said):
        seconds = seconds_to_reset(said, datetime.now().astimezone())
        if seconds is None:
            seconds = seconds_to_a_new_day() if spent["daily"] else _WINDOW
            problem = f"That time is a guess. {problem}"
        return quota_spent("The coder command", seconds, problem)
    return Outage(problem) if _DOWN.search(said) else None


def seconds_to_reset(said: str, now: datetime) -> float | None:
    if after := _AFTER.search(said):
        return sum(int(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+) ?([dhms])", after[1]))
    if at := _AT.search(said):
        with suppress(ValueError, OverflowError):
            now = now.astimezone(tz.gettz(at[2]) if at[2] else now.tzinfo)
            reset = parser.parse(at[1], default=now.replace(minute=0, second=0, microsecond=0))
            # A time that has only just passed is not tomorrow's: the service is a little behind.
            if reset < now - timedelta(hours=1):
                has_a_date = reset.date() != now.date()
                reset = reset.replace(year=now.year + 1) if has_a_date else reset + timedelta(1)
            return max(0, reset.timestamp() - now.timestamp()) + _MARGIN
    return None


def key_notice(command: str, given: Mapping[str, str], known: Mapping[str, str]) -> str | None:
    """Who pays, where that may surprise. The agent is `given` only some of what is `known`."""
    words = {word.rpartition("/")[2] for word in re.split(r"[\s=;]+", command)}
    for program, key in _KEYS.items():
        if program not in words or key in words:
            continue
        if key == "ANTHROPIC_API_KEY" and given.get(key):
            return (
                f"claude will bill {key}, which is set, and not a subscription. "
                f"To use a subscription, start the command with `env -u {key}`"
            )
        if known.get(key) and key not in given:
            return (
                f"{program} does not get {key} from .env, so it needs a login. "
                f"To pass the key on, write `coder: {{command: CMD, api_key_env: {key}}}`"
            )
    return None
