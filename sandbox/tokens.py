"""Server-side state behind unguessable tokens, bounded so that a long night cannot fill memory."""

import secrets
import threading
from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")


class TokenStore(Generic[T]):
    """Forgets the least recently used value once it holds `capacity` of them."""

    def __init__(self, capacity: int = 2048) -> None:
        self._capacity = capacity
        self._values: OrderedDict[str, T] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, value: T) -> str:
        token = secrets.token_urlsafe(18)
        with self._lock:
            self._values[token] = value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
        return token

    def get(self, token: str) -> T | None:
        with self._lock:
            if token in self._values:
                self._values.move_to_end(token)
            return self._values.get(token)

    def discard(self, token: str) -> None:
        with self._lock:
            self._values.pop(token, None)
