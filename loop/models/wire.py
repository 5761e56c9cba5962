"""Reads a reply's body within limits, before an SDK can read it without any."""

import math
import time
from collections.abc import Iterator

import httpx2

from loop.models.faults import Fault

# A stream spends about 120 bytes on each event, and the longest replies have 128,000 tokens.
MAX_MEGABYTES = 20


def read_within_limits(response: httpx2.Response) -> None:
    """A response hook. Raising closes the connection."""
    # The request's timeout bounds each read. This ends a thread that the retry loop has left.
    seconds = response.request.extensions.get("timeout", {}).get("read") or math.inf
    deadline = time.monotonic() + seconds
    chunks = response.iter_bytes()  # after decompression, which can multiply them by a thousand

    def limited() -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > MAX_MEGABYTES * 1_000_000:
                detail = f"HTTP {response.status_code} with over {MAX_MEGABYTES} MB"
                raise Fault("flood", detail, billed=response.is_success)
            if time.monotonic() > deadline:
                raise Fault("transient", f"no reply in {seconds:.3g} s", billed=True)
            yield chunk

    # httpx has no limit of its own, and `read` is its only way to keep a body.
    response.iter_bytes = limited  # type: ignore[method-assign, assignment]
    try:
        response.read()
    finally:
        del response.iter_bytes
