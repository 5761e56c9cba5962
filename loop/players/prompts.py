"""An observation as a model is asked it, and the model's reply as a decision."""

import json
from collections import Counter
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from loop.errors import BadInput
from loop.models.values import Ask, Message, Question, Reply, unwrapped
from loop.players.values import Decision, InvalidAnswer, Observation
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
