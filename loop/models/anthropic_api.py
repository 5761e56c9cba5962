"""Claude, through the Messages API."""

from dataclasses import replace
from typing import Any

import anthropic
from anthropic.types import Message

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
from loop.models.faults import http_fault, network_fault, reading_a_reply

# Above this the SDK expects a reply to outlast an idle connection.
_STREAM_ABOVE = 21333
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_STOPS: dict[str, Stop] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
}


class AnthropicAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self.options: dict[Option, tuple[str, ...]] = {"effort": ("effort",)}
        self._model = endpoint.model
        self._client = anthropic.Anthropic(
            api_key=endpoint.key,
            base_url=endpoint.url.removesuffix("/v1"),  # the SDK adds it
            default_headers=endpoint.headers,
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(**client_options(endpoint)),
        )

    def send(self, ask: Ask, seconds: float, without: frozenset[Option]) -> Answer:
        request = self._request(ask, without)
        with reading_a_reply():
            try:
                if ask.max_tokens <= _STREAM_ABOVE:
                    return self._answer(self._client.messages.create(**request, timeout=seconds))
                with self._client.messages.stream(**request, timeout=seconds) as stream:
                    answer = self._answer(message := stream.get_final_message())
                # A stream that closed early has the usage of its first event.
                return answer if message.stop_reason else replace(answer, tokens=None)
            except anthropic.APIStatusError as error:
                fault = http_fault(error.status_code, error.body, error.response.headers)
                fault.billed = error.status_code == 200  # a stream that failed part way
                raise fault from error
            except anthropic.APIConnectionError as error:
                raise network_fault(error) from error

    def _request(self, ask: Ask, without: frozenset[Option]) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self._model,
            "max_tokens": ask.max_tokens,
            "messages": [
                {"role": turn.role, "content": [_block(part) for part in turn.parts]}
                for turn in ask.turns
            ],
        }
        if ask.system:
            request["system"] = [_block(ask.system) | _CACHE_MARK]
        output: dict[str, Any] = {} if "effort" in without else {"effort": ask.effort}
        if ask.schema:
            schema = anthropic.transform_schema(ask.schema)
            output["format"] = {"type": "json_schema", "schema": schema}
        return request | ({"output_config": output} if output else {})

    def _answer(self, message: Message) -> Answer:
        if error := getattr(message, "error", None):
            raise http_fault(200, error)
        tokens = None
        if usage := message.usage:
            read, wrote = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
            sent = (usage.input_tokens or 0) + read + wrote
            tokens = count_tokens(sent, usage.output_tokens, read, wrote)
        text = "".join(block.text for block in message.content or () if block.type == "text")
        details = (getattr(message.stop_details, key, None) for key in ("category", "explanation"))
        reason = ": ".join(map(str, [message.stop_reason, *filter(None, details)]))
        stop = stop_of(message.stop_reason, _STOPS)
        return Answer(text, stop, str(message.model or self._model), tokens, reason)


def _block(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "image", "source": source} | (_CACHE_MARK if part.ends_stable_part else {})
