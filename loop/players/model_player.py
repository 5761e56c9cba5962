"""A player that puts each move to a model: the question, and the reply read as a decision."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from loop.errors import BadInput, NightloopError
from loop.models import Ledger, Model
from loop.models.adapter import Ask, Message, Question, Reply, unwrapped
from loop.models.model import Withdrawn
from loop.players.values import Cancelled, Decision, InvalidAnswer, Observation
from loop.system.text import one_line

_MOST_CHOICES = 255  # Jev's limit
_MAX_TOKENS = 2000  # the answer is short; the rest is room to think
_TASK = (
    "Choose the next move in a game. Every option is legal, and is listed with its exact "
    "consequences. Their order means nothing."
)
_FORM = (
    'Reply with JSON. "choice" is the id of one option. "probabilities" lists the options that '
    "you weighed, your choice among them, each with the probability that it is the move to make; "
    'they must add up to 1. "confidence" is from 0 to 1.'
)


class _Weight(BaseModel):
    model_config = ConfigDict(strict=True)

    id: str
    probability: float


class _Answer(BaseModel):
    """Only the shape. Whether it can be played is for the check that every player's move gets."""

    model_config = ConfigDict(strict=True)

    choice: str
    probabilities: dict[str, float] | list[_Weight] | None = None
    confidence: float | None = None


def ask_jev(observation: Observation, policy: str) -> Ask:
    if len(observation.options) > _MOST_CHOICES:
        raise BadInput(
            f"The game offers {len(observation.options)} options, and Jev takes {_MOST_CHOICES} "
            "at most. Have the adapter offer fewer, or use another player."
        )
    criteria = {option.id: dict(option.facts) or None for option in observation.options}
    question = Question(_position(observation), criteria)
    return Ask(_instructions(observation, policy), (), max_tokens=0, question=question)


def ask_in_prose(observation: Observation, policy: str) -> Ask:
    options = {option.id: dict(option.facts) for option in observation.options}
    text = json.dumps(_position(observation) | {"options": options}, separators=(",", ":"))
    an_id, number = {"type": "string", "enum": list(options)}, {"type": "number"}
    weights = {"type": "array", "items": _closed(id=an_id, probability=number)}
    schema = _closed(choice=an_id, probabilities=weights, confidence=number)
    system = f"{_instructions(observation, policy)}\n\n{_FORM}"
    return Ask(system, (Message("user", (text,)),), schema, _MAX_TOKENS, "low")


def read_reply(reply: Reply, observation: Observation) -> Decision:
    if reply.stop != "complete":
        reason = "the model refused" if reply.stop == "refused" else "the reply was cut off"
        raise InvalidAnswer(reason, reply.usd)
    text = unwrapped(reply.text).strip()
    ids = [option.id for option in observation.options]
    # Some servers ignore the schema. An id inside a sentence is not taken: "not left" has one.
    if (bare := text.strip("\"'`*. ")) in ids:
        return Decision(bare, usd=reply.usd)
    try:
        answer = _Answer.model_validate_json(text)
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        lack = f'no usable "{place[0]}"' if place else "no answer"
        raise InvalidAnswer(f"the reply has {lack}: {one_line(text, 120)}", reply.usd) from None
    weights = answer.probabilities
    if isinstance(weights, list):
        if twice := [name for name, n in Counter(w.id for w in weights).items() if n > 1]:
            raise InvalidAnswer(f'"{one_line(twice[0], 40)}" has two probabilities', reply.usd)
        weights = dict.fromkeys(ids, 0.0) | {weight.id: weight.probability for weight in weights}
    return Decision(answer.choice, weights, answer.confidence, reply.usd)


def _instructions(observation: Observation, policy: str) -> str:
    rules = f"The game:\n{observation.rules}\n\n" if observation.rules else ""
    return f"{_TASK}\n\n{rules}Follow this policy:\n{policy}"


def _position(observation: Observation) -> dict[str, Any]:
    return {"score": observation.score, "state": dict(observation.state)}


def _closed(**properties: object) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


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
