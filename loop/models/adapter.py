"""The seam between the retry loop and a provider's SDK."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, TypeGuard

from loop.models.values import Ask, Stop, Tokens

# Request fields that some models and servers reject, and that an ask can do without.
Option = Literal["effort", "schema", "max_tokens"]


@dataclass(frozen=True)
class Answer:
    text: str
    stop: Stop | None  # None when the reply neither finished nor gave a usable reason
    model: str
    tokens: Tokens | None  # None when the reply did not say
    reason: str = ""  # the provider's own word for the stop


class Adapter(Protocol):
    @property
    def options(self) -> Mapping[Option, tuple[str, ...]]:
        """For each option, the words by which an error message rejects it."""

    def send(self, ask: Ask, seconds: float, without: frozenset[Option]) -> Answer:
        """Makes exactly one request. Raises `Fault` when no answer comes."""


def count_tokens(
    sent: object, written: object, cache_read: object = 0, cache_write: object = 0
) -> Tokens | None:
    """The SDKs do not validate replies, and some servers report zeros in place of nothing."""
    if not (_is_count(sent) and _is_count(written) and sent > 0):
        return None
    read, wrote = (n if _is_count(n) else 0 for n in (cache_read, cache_write))
    return Tokens(max(sent, read + wrote), written, read, wrote)


def _is_count(number: object) -> TypeGuard[int]:
    return type(number) is int and 0 <= number < 10**9
