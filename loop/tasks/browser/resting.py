"""Waits for a picture to come to rest."""

from collections.abc import Callable, Iterator

TimedFrame = tuple[float, bytes]  # seconds of the game's time


def rest_began(
    film: Iterator[TimedFrame], has_moved: Callable[[bytes, bytes], bool], calm: float, most: float
) -> float | None:
    """When it began to stay `calm` seconds, or None if it has not within the `most` seconds."""
    began, anchor = 0.0, None
    for now, frame in film:
        began = began if anchor else now
        if anchor is None or has_moved(anchor[1], frame):
            anchor = now, frame
        elif now - anchor[0] >= calm:
            return anchor[0]
        if now - began > most:
            break
    return None
