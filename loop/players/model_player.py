"""A player that puts each move to a model, with a policy in prose."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from loop.errors import NightloopError
from loop.models import Ask, Ledger, Model
from loop.models.model import Withdrawn
from loop.players.prompts import read_reply
from loop.players.values import Cancelled, Decision, Observation

# The models' messages name a study's settings, and `play` has flags in their place.
_FLAGS = {
    "the study's .env": ".env",
    "Raise limits.usd or pass --usd to go on.": "Pass a larger --usd to go on.",
    ", or raise `timeout`": "",
    ", and any `headers`": "",
    ", `max_tokens` and `images`": "",
    " and `max_tokens`": "",
    "`base_url`": "--base-url",
    ": base_url must": ": --base-url must",
    ": base_url needs": ": --base-url needs",
    "`prices: {input: 0, output: 0}`": "--prices 0,0",
}


def with_flags(message: str) -> str:
    for setting, flag in _FLAGS.items():
        message = message.replace(setting, flag)
    return message


@contextmanager
def naming_flags() -> Iterator[None]:
    try:
        yield
    except NightloopError as error:
        error.args = (with_flags(str(error)),)
        raise


@dataclass
class ModelPlayer:
    """Safe to share between threads."""

    name: str
    provider: str
    policy: str
    phrase: Callable[[Observation, str], Ask]
    model: Model
    ledger: Ledger

    @property
    def spent(self) -> float:
        """By this player, on failed and cancelled decisions too."""
        return self.model.spent

    @property
    def notice(self) -> str:
        """For the person, before anything is sent."""
        ledger = self.ledger
        return (
            f"{self.name} is sent each position, at {self.provider}. ${ledger.spent:.4f} of "
            f"${ledger.limit_usd:g} is spent so far, as counted in {ledger.path}. "
            f"{with_flags(self.model.caveat)}"
        ).strip()

    def choose(self, observation: Observation, cancel: threading.Event | None = None) -> Decision:
        try:
            with naming_flags():
                reply = self.model.ask(self.phrase(observation, self.policy), cancel)
        except Withdrawn:
            raise Cancelled from None
        if cancel and cancel.is_set():
            raise Cancelled
        return read_reply(reply, observation)

    def close(self) -> None:
        self.model.close()
