"""Whoever follows a run: a terminal, a log or a program."""

from loop.records import Certificate, Outcome, Record


class Listener:
    """Told how a run is going."""

    def say(self, text: str) -> None: ...

    def doing(self, what: str, attempts: int = 0) -> None: ...

    def attempted(self, outcome: Outcome, rival: bool) -> None: ...

    def recorded(self, entry: Record | Certificate) -> None: ...
