"""Harmless changes that some seeds meet, so that catching bugs cannot be won by being brittle."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_ONE_IN = 4
_LATE_SENDS = """
const late = (send) => function (...given) { setTimeout(() => send.apply(this, given), 300); };
const { open, send } = XMLHttpRequest.prototype;
XMLHttpRequest.prototype.open = function (...given) {
  this.send = given[2] === false ? send : late(send);
  return open.apply(this, given);
};
WebSocket.prototype.send = late(WebSocket.prototype.send);
const fetchNow = fetch;
const pause = () => new Promise((go) => setTimeout(go, 300));
window.fetch = (...given) => pause().then(() => fetchNow(...given));
"""
# What a slow processor does to a game, without spending this machine's on it.
_HALF_THE_FRAMES = """
const [request, cancel, seconds] = [requestAnimationFrame, cancelAnimationFrame, new Map()];
window.requestAnimationFrame = (job) => {
  const id = request(() => seconds.set(id, request((time) => (seconds.delete(id), job(time)))));
  return id;
};
window.cancelAnimationFrame = (id) => (cancel(id), cancel(seconds.get(id) ?? 0));
"""


@dataclass(frozen=True)
class HarmlessChange:
    words: str
    script: str = ""
    scale: float = 1

    def applied_to(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """`options` are those of a browser context."""
        if self.scale == 1:
            return dict(options)
        size = options.get("viewport") or {"width": 1280, "height": 720}
        return {
            **options,
            "viewport": {side: round(length * self.scale) for side, length in size.items()},
            "device_scale_factor": 1.5 if options.get("device_scale_factor", 1) != 1.5 else 2,
        }


NO_VARIATION = HarmlessChange("")
_VARIATIONS = (
    HarmlessChange("a larger window and another pixel density", scale=1.125),
    HarmlessChange("a slow processor, which draws half the frames", _HALF_THE_FRAMES),
    HarmlessChange("a slow network, which holds each request for 300 ms", _LATE_SENDS),
)


def variation_of(seed: int) -> HarmlessChange:
    """By the seed alone, so that a failure which it causes can be replayed and mended."""
    turn, rest = divmod(seed, _ONE_IN)
    return NO_VARIATION if rest else _VARIATIONS[turn % len(_VARIATIONS)]
