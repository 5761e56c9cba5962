"""Asks a model which state a frame shows. Never where anything is: models are bad at that."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from loop.kit.vision.prompt import NO_STATE, UNKNOWN, Prompt
from loop.models.adapter import Ask, Message, Picture, unwrapped
from loop.models.model import Model

_MAX_TOKENS = 2000  # the answer is a word; the rest is room to think
_JUDGE = (
    "You check one statement against a screenshot. Say yes only if the screenshot plainly shows it."
)
_WRAPPING = " \t\r\n\"'`*#.!"
_MEDIA_TYPES = {b"\x89PNG": "image/png", b"GIF8": "image/gif", b"RIFF": "image/webp"}


class ModelVision:
    def __init__(self, model: Model) -> None:
        self.name = model.name
        self._model = model

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        """One of `prompt.names`, or "unknown"."""
        if not prompt.names:
            return UNKNOWN
        parts: list[str | Picture] = []
        for state in prompt.states:
            for link in state.frames:
                if example := prompt.frames.get(link):
                    parts += [f'An example of "{state.name}" ({link}):', _picture(example)]
        if parts:
            parts.append("The screenshot to classify:")
        question = (
            f"Which state does this screenshot show: {', '.join(prompt.names)}? "
            f"If none of them fits, answer {UNKNOWN}."
        )
        parts += [_picture(frame), question]
        answer = self._choose(prompt.text, parts, "state", (*prompt.names, UNKNOWN))
        return answer if answer and answer != NO_STATE else UNKNOWN

    def sees(self, frame: bytes, text: str) -> bool:
        """The judge's `sees:`. It takes no prompt, so no coder can sway it."""
        question = f"Does this screenshot show the following? {text}\nAnswer yes or no."
        return self._choose(_JUDGE, [_picture(frame), question], "answer", ("yes", "no")) == "yes"

    def _choose(
        self, system: str, parts: Sequence[str | Picture], key: str, choices: Sequence[str]
    ) -> str | None:
        schema = {
            "type": "object",
            "properties": {key: {"type": "string", "enum": list(choices)}},
            "required": [key],
            "additionalProperties": False,
        }
        turns = (Message("user", tuple(parts)),)
        reply = self._model.ask(Ask(system, turns, schema, _MAX_TOKENS, "low"))
        return _choice(reply.text, key, choices) if reply.stop == "complete" else None


def _choice(text: str, key: str, choices: Sequence[str]) -> str | None:
    """Takes the JSON asked for, or a bare name. Not a name in a sentence: "not ready" has one."""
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
