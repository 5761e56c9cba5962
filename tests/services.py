"""How hosted services treat a night. Each class wraps the `respond` of a `FakeProvider`."""

import threading
import time
from collections import Counter, deque

from providers import HttpError


class Quota:
    """By default a free Gemini key's. `minute` and `day` are their lengths in seconds."""

    def __init__(self, respond, a_minute=15, a_day=500, minute=60, day=86400, is_stated=True):
        self._respond, self._a_minute, self._a_day = respond, a_minute, a_day
        self._minute, self._day, self._is_stated = minute, day, is_stated
        self._lock, self._began = threading.Lock(), time.monotonic()
        self._recent, self._by_day, self._next_minute = deque(), Counter(), None
        self.refused = Counter()  # by "Minute" and "Day"

    @property
    def answered(self):
        return self._by_day.total()

    def seconds_to_midnight(self):
        return self._day - (time.monotonic() - self._began) % self._day

    def end_the_day_within(self, seconds):
        """Gives the seconds that are then left of it."""
        with self._lock:
            self._began -= max(0, self.seconds_to_midnight() - seconds)
            return self.seconds_to_midnight()

    def start_a_minute_of(self, seconds):
        """From the next request, with all that has been asked so far inside it."""
        self._next_minute = seconds

    def __call__(self, seen):
        with self._lock:
            if self._next_minute:
                self._recent = deque(time.monotonic() for _ in self._recent)
                self._minute, self._next_minute = self._next_minute, None
            now = time.monotonic()
            today = (now - self._began) // self._day
            while self._recent and self._recent[0] <= now - self._minute:
                self._recent.popleft()
            if self._by_day[today] >= self._a_day:
                # Google's delay runs to the end of the minute, even when the day is spent.
                return self._refusal("Day", self._a_day, self._minute - now % self._minute)
            if len(self._recent) >= self._a_minute:
                return self._refusal("Minute", self._a_minute, self._recent[0] + self._minute - now)
            self._recent.append(now)
            self._by_day[today] += 1
        return self._respond(seen)

    def _refusal(self, period, limit, wait):
        self.refused[period] += 1
        if not self._is_stated:
            return HttpError(429, "Too many requests", retry_after=round(wait, 3))
        message = (
            "You exceeded your current quota. Quota exceeded for metric: "
            f"generate_content_free_tier_requests, limit: {limit}"
        )
        quota = f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"
        return HttpError(429, message, quota, round(wait, 3), limit)


class Slow:
    def __init__(self, respond, seconds):
        self._respond, self._seconds = respond, seconds

    def __call__(self, seen):
        time.sleep(self._seconds)
        return self._respond(seen)


class Down:
    """Answers so many requests, and is then overloaded for `seconds`."""

    def __init__(self, respond, after, seconds, status=503):
        self._respond, self._left, self._seconds, self._status = respond, after, seconds, status
        self._lock, self._until = threading.Lock(), None
        self.refused = 0

    def __call__(self, seen):
        with self._lock:
            self._left -= 1
            if self._left < 0:
                self._until = self._until or time.monotonic() + self._seconds
                if time.monotonic() < self._until:
                    self.refused += 1
                    return HttpError(self._status, "The model is overloaded. Try again later.")
        return self._respond(seen)
