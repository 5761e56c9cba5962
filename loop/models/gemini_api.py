"""Gemini, through generateContent."""

import json
import math
import re

import httpx2
from google import genai
from google.genai import errors, types

from loop.models.adapter import (
    Answer,
    Ask,
    Option,
    Picture,
    Stop,
    client_options,
    count_tokens,
    stop_of,
)
from loop.models.endpoint import Endpoint
from loop.models.faults import Fault, http_fault, network_fault, reading_a_reply

_BLOCKS = (
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "MODEL_ARMOR",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "ESCALATION",
)
_LEAST_DEADLINE = 10  # seconds. The SDK would send its own timeout, and a shorter one is an error
_STOPS: dict[str, Stop] = {
    "STOP": "complete",
    "MAX_TOKENS": "cut_off",
    "CONTINUATION": "cut_off",
    **dict.fromkeys(_BLOCKS, "refused"),
}


class GeminiAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self.options: dict[Option, tuple[str, ...]] = {"effort": ("thinking",)}
        self._model = endpoint.model
        self._client = genai.Client(
            api_key=endpoint.key,
            vertexai=False,  # or a variable could flip it and start a search for cloud credentials
            http_options=types.HttpOptions(
                base_url=endpoint.url,
                api_version=_version(endpoint),
                headers=dict(endpoint.headers),
                retry_options=types.HttpRetryOptions(attempts=1),
                client_args=client_options(endpoint, _raise_error_inside_200),
                async_client_args={"trust_env": False},  # it is made, and never used
            ),
        )

    def send(self, ask: Ask, seconds: float, without: frozenset[Option]) -> Answer:
        contents = [
            types.Content(
                role="user" if turn.role == "user" else "model",
                parts=[_part(part) for part in turn.parts],
            )
            for turn in ask.turns
        ]
        thinking = types.ThinkingConfig(thinking_level=types.ThinkingLevel(ask.effort.upper()))
        config = types.GenerateContentConfig(
            system_instruction=ask.system or None,
            max_output_tokens=ask.max_tokens,
            response_mime_type="application/json" if ask.schema else None,
            response_json_schema=ask.schema,
            thinking_config=None if "effort" in without else thinking,
            # Either would let the SDK make further requests, billed but never reserved.
            automatic_continuation=False,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            http_options=types.HttpOptions(
                timeout=math.ceil(seconds * 1000),
                headers={"X-Server-Timeout": str(max(_LEAST_DEADLINE, math.ceil(seconds)))},
            ),
        )
        with reading_a_reply():
            try:
                reply = self._client.models.generate_content(
                    model=self._model, contents=contents, config=config
                )
            except errors.APIError as error:
                headers = getattr(error.response, "headers", None)
                raise http_fault(error.code, error.details, headers) from error
            except httpx2.HTTPError as error:
                raise network_fault(error) from error
            return self._answer(reply)

    def _answer(self, reply: types.GenerateContentResponse) -> Answer:
        model, tokens = reply.model_version or self._model, None
        if usage := reply.usage_metadata:
            written = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
            sent, cached = usage.prompt_token_count, usage.cached_content_token_count
            tokens = count_tokens(sent, written, cached)
        if reply.prompt_feedback and (block := reply.prompt_feedback.block_reason):
            return Answer("", "refused", model, tokens, f"the prompt was blocked: {block.value}")
        candidate = reply.candidates[0] if reply.candidates else types.Candidate()
        parts = candidate.content.parts if candidate.content else None
        text = "".join(part.text for part in parts or () if part.text and not part.thought)
        reason = candidate.finish_reason.value if candidate.finish_reason else None
        if reason == "PUP_LIMITED_DISABLED":  # every later request would be refused too
            raise Fault("key", f"the account is restricted ({reason})", billed=True)
        words = ": ".join(filter(None, [str(reason), candidate.finish_message]))
        return Answer(text, stop_of(reason, _STOPS), model, tokens, words)


def _version(endpoint: Endpoint) -> str | None:
    if endpoint.api_version is not None:
        return endpoint.api_version
    if re.search(r"/v\d+((alpha|beta)\d*)?$", endpoint.url):
        return ""
    return "v1beta" if endpoint.model.endswith("-latest") else None


def _raise_error_inside_200(response: httpx2.Response) -> None:
    """The SDK would drop the error and return a reply with nothing in it."""
    if response.status_code == 200:
        body = json.loads(response.read())
        if isinstance(body, dict) and body.get("error"):
            raise http_fault(200, body, response.headers)


def _part(part: str | Picture) -> types.Part:
    if isinstance(part, str):
        return types.Part.from_text(text=part)
    return types.Part.from_bytes(data=part.data, mime_type=part.media_type)
