"""Asks a model which state a frame shows. Never where anything is: models are bad at that."""

import io
import json
import re
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest

from PIL import Image

from loop.kit.vision.prompt import NO_STATE, UNKNOWN, Prompt
from loop.models.adapter import Ask, Message, Picture, unwrapped
from loop.models.doubts import report_doubt
from loop.models.model import Model
from loop.system.text import span

_MAX_TOKENS = 2000  # the answer is a word; the rest is room to think
_MOST_EXAMPLES, _EXAMPLE_SIDE = 19, 1024  # Claude's limits tighten past 20 pictures
_LATE_SECONDS, _LATE_TIMES = 2, 3  # a late answer takes more than both: seconds, and the usual
_USUAL_SHARE = 0.8  # of answers come within the usual time
_JUDGE = (
    "You check one statement against a screenshot. Say yes only if the screenshot plainly shows it."
)
_WRAPPING = " \t\r\n\"'`*#.!"
_MEDIA_TYPES = {b"\x89PNG": "image/png", b"GIF8": "image/gif", b"RIFF": "image/webp"}


class ModelVision:
    def __init__(self, model: Model) -> None:
        self.name = model.name
        self._model = model
        self._seconds: deque[float] = deque(maxlen=200)  # that the last answers took

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        """One of `prompt.names`, or "unknown"."""
        if not prompt.names:
            return UNKNOWN
        answer = self._choose(state_question(frame, prompt))
        return answer if answer and answer != NO_STATE else UNKNOWN

    def sees(self, frame: bytes, text: str) -> bool:
        """The judge's `sees:`. It takes no prompt, so no coder can sway it."""
        question = f"Does this screenshot show the following? {text}\nAnswer yes or no."
        parts = _picture(frame), question
        return self._choose(_question(_JUDGE, parts, "answer", ("yes", "no"))) == "yes"

    def _choose(self, ask: Ask) -> str | None:
        began = time.monotonic()
        reply = self._model.ask(ask)
        seconds, earlier = time.monotonic() - began, sorted(self._seconds.copy())
        self._seconds.append(seconds)
        if reply.trouble:
            report_doubt(f"{self.name} {reply.trouble}")
            return None
        # A delay that comes often becomes the usual one, or no attempt could ever fail.
        usual = earlier[int(_USUAL_SHARE * len(earlier))] if earlier else reply.seconds
        usual = max(usual, self._model.gap)
        if seconds > max(_LATE_SECONDS, _LATE_TIMES * usual):
            report_doubt(f"{self.name} took {span(seconds)}, and usually takes {span(usual)}")
        return choice_in(reply.text, ask)


def state_question(frame: bytes, prompt: Prompt) -> Ask:
    parts = _examples(prompt)
    if parts:
        parts.append("The screenshot to classify:")
    question = (
        f"Which state does this screenshot show: {', '.join(prompt.names)}? "
        f"If none of them fits, answer {UNKNOWN}."
    )
    parts += [_picture(frame), question]
    return _question(prompt.text, parts, "state", (*prompt.names, UNKNOWN))


def _question(system: str, parts: Sequence[str | Picture], key: str, choices: Sequence[str]) -> Ask:
    schema = {
        "type": "object",
        "properties": {key: {"type": "string", "enum": list(choices)}},
        "required": [key],
        "additionalProperties": False,
    }
    return Ask(system, (Message("user", tuple(parts)),), schema, _MAX_TOKENS, "low")


def _examples(prompt: Prompt) -> list[str | Picture]:
    """Where there are too many, each state's first come before any state's second."""
    by_state = [
        [(state.name, link) for link in state.frames if prompt.frames.get(link)]
        for state in prompt.states
    ]
    chosen = [each for rank in zip_longest(*by_state) for each in rank if each][:_MOST_EXAMPLES]
    chosen.sort(key=lambda each: prompt.names.index(each[0]))
    parts: list[str | Picture] = []
    for count, (name, link) in enumerate(chosen, 1):
        picture = replace(_shrunk(prompt.frames[link]), ends_stable_part=count == len(chosen))
        parts += [f'An example of "{name}" ({link}):', picture]
    return parts


@lru_cache(maxsize=2 * _MOST_EXAMPLES)
def _shrunk(frame: bytes) -> Picture:
    with Image.open(io.BytesIO(frame)) as image:
        if max(image.size) <= _EXAMPLE_SIDE:
            return _picture(frame)
        image.thumbnail((_EXAMPLE_SIDE, _EXAMPLE_SIDE))
        return Picture(as_jpeg(image))


def as_jpeg(image: Image.Image) -> bytes:
    """The kit's own would import numpy, which a command study never needs."""
    image.convert("RGB").save(data := io.BytesIO(), "JPEG", quality=85)
    return data.getvalue()


def choice_in(text: str, ask: Ask) -> str | None:
    """Takes the JSON asked for, or a bare name. Not a name in a sentence: "not ready" has one."""
    assert ask.schema
    [(key, field)] = ask.schema["properties"].items()
    choices: list[str] = field["enum"]
    text = unwrapped(text)
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        text = str(json.loads(text)[key])
    text = text.strip().lower()
    bare = re.sub(rf"\A(?:{key}|answer)\s*:", "", text).strip(_WRAPPING)
    return (
        text if text in choices else next((c for c in choices if c.strip(_WRAPPING) == bare), None)
    )


def _picture(data: bytes) -> Picture:
    # Claude rejects a picture whose bytes are not of its stated type, whatever the file is named.
    return Picture(data, _MEDIA_TYPES.get(data[:4], "image/jpeg"))
