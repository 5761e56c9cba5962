"""The failures that end a command, each with its exit status."""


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


class LimitReached(NightloopError):
    """Going on would pass one of the study's `limits`."""

    exit_status = 1

    def __init__(self, limit: str, message: str) -> None:
        super().__init__(message)
        self.limit = limit
