"""What is asked of a model and what comes back, the same for every provider."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Role = Literal["coder", "vision", "player"]
Stop = Literal["complete", "cut_off", "refused"]


@dataclass(frozen=True)
class Picture:
    data: bytes = field(repr=False)
    media_type: str = "image/jpeg"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    parts: tuple[str | Picture, ...]


@dataclass(frozen=True)
class Question:
    """What a decision model takes in place of turns. It picks one of the criteria's labels."""

    state: Mapping[str, Any]
    criteria: Mapping[str, Any]


@dataclass(frozen=True)
class Ask:
    system: str  # the stable part: marked for prompt caching
    turns: tuple[Message, ...]
    schema: dict[str, Any] | None = None  # a server may ignore it, so validate the reply
    max_tokens: int = 16000  # thinking spends these too
    effort: Literal["low", "medium", "high"] = "medium"
    question: Question | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    stop: Stop
    model: str  # as the service names it, which may differ from the one asked for
    usd: float  # retries included


@dataclass(frozen=True)
class Tokens:
    input: int  # all of it, cached or not
    output: int  # thinking included
    cache_read: int = 0
    cache_write: int = 0


def unwrapped(text: str) -> str:
    """A reply without the thinking and the code fence that local models put around it."""
    text = re.sub(r"\A\s*<think>.*?</think>", "", text, flags=re.DOTALL).strip()
    return re.sub(r"\A```\w*\n|```\Z", "", text)
