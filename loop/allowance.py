"""What the attempts behind one entry of the notebook may use."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from loop.errors import LimitReached
from loop.records import Wait

BRIEF_PATIENCE = 8  # seconds, for an outage that somebody is watching


class OutOfRoom(LimitReached):
    """Of attempts or of time. The certificate may still have its turn."""


@dataclass(frozen=True)
class Allowance:
    attempts: float = math.inf
    until: float = math.inf  # by time.monotonic
    patience: float = BRIEF_PATIENCE  # seconds for which an outage is waited out
    has_worked: bool = False  # until then a void is a mistake more often than an outage
    begin_attempt: Callable[[], None] = lambda: None
    waited: Callable[[Wait], None] = lambda wait: None
