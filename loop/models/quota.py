"""What a 429 says of the quota that is spent, and when that comes back."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from loop.errors import QuotaSpent
from loop.system.text import span

FREE_TIER = (
    "Google may train on what a free key sends, and people may read it. That includes pictures of "
    "a game that is not yet released. Turn on billing, or use another provider"
)
_FREE_TIER = re.compile(r"FreeTier|free_tier")
_VIOLATION = re.compile(r'\{[^{}]*?"quotaId": "\w*RequestsPerMinute[^{}]*(?:\{[^{}]*\}[^{}]*)?\}')
_VALUE = re.compile(r'"quotaValue": "?(\d{1,9})\b')
_HEADERS = ("anthropic-ratelimit-requests-{}", "x-ratelimit-{}-requests")


@dataclass(frozen=True)
class RateLimit:
    a_minute: int | None = None  # requests, where the service says that it counts those
    is_daily: bool = False
    is_free_tier: bool = False


def read_rate_limit(body: object, headers: Mapping[str, str]) -> RateLimit:
    text = json.dumps(body, default=str)
    limits = [
        headers.get(name.format("limit"), "")
        for name in _HEADERS
        if headers.get(name.format("remaining")) == "0"
    ]
    limits += [n for violation in _VIOLATION.findall(text) for n in _VALUE.findall(violation)]
    stated = [int(limit) for limit in limits if re.fullmatch("[1-9][0-9]{0,8}", limit)]
    return RateLimit(min(stated, default=None), "PerDay" in text, bool(_FREE_TIER.search(text)))


def seconds_to_a_new_day() -> float:
    """Google's daily quotas start again at midnight in California."""
    now = datetime.now(ZoneInfo("America/Los_Angeles"))
    midnight = datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
    return midnight.timestamp() - now.timestamp()


def quota_spent(who: str, seconds: float, said: str) -> QuotaSpent:
    reset = (datetime.now(UTC) + timedelta(seconds=round(seconds))).astimezone()
    spent = QuotaSpent(
        f"{who} has spent its quota, which comes back at {reset:%H:%M %Z on %d %b}, "
        f"in {span(seconds)}. {said}"
    )
    spent.wait = seconds
    return spent
