"""The failures that end a command, each with its exit status."""

import errno


class NightloopError(Exception):
    exit_status = 4


class BadInput(NightloopError):
    """The person can mend it. The message names the place and the fix."""

    exit_status = 2


class EnvironmentFailure(NightloopError):
    """The browser, the site, a key, a model's service or the disk failed."""

    exit_status = 3


class Outage(EnvironmentFailure):
    """The site or a model is down, and may come back by itself."""

    wait: float = 0  # seconds that the service asked for


class QuotaSpent(Outage):
    """It comes back after `wait`. Only limits.hours bounds that, since the end is known."""


class SiteRefused(EnvironmentFailure):
    """The site wants no more visits. Going on could get the account locked."""


class LimitReached(NightloopError):
    """Going on would pass one of the study's `limits`."""

    exit_status = 1

    def __init__(self, limit: str, message: str) -> None:
        super().__init__(message)
        self.limit = limit


def explain(error: OSError) -> str:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return str(error)
    where = f" at {error.filename}" if error.filename else ""
    return f"the disk is full{where}. What was recorded is whole; free some space, and run again"
