"""Lets a canvas's own pixels stand in for a screenshot, while the two are seen to agree."""

import base64
from collections.abc import Callable

from loop.kit import pixels

_CHECKED_AT = (1, 4, 16, 64, 256)  # looks since the page's markup last changed
_MOST_CHANGES = 4  # a page that changes its markup more often gets screenshots


class CopyCheck:
    """Only a screenshot shows what lies over a canvas, and what CSS does to it."""

    def __init__(self) -> None:
        self._page: object = None
        self._changes = self._looks = 0
        self._differs = False

    def is_worth_copying(self, page: object) -> bool:
        """`page` is equal from look to look for as long as nothing but the canvas has changed."""
        if page != self._page:
            self._page, self._looks, self._differs = page, 0, False
            self._changes += 1
        return not self._differs and self._changes <= _MOST_CHANGES

    def picture(self, data_url: str, screenshot: Callable[[], bytes]) -> bytes:
        copy = base64.b64decode(data_url.partition(",")[2])
        self._looks += 1
        if self._looks not in _CHECKED_AT:
            return copy
        shot = screenshot()
        self._differs = bool(pixels.differing(copy, shot)[1:-1, 1:-1].any())  # the page bleeds in
        self._looks -= pixels.is_blank(shot)  # it would agree with almost anything
        return shot if self._differs else copy
