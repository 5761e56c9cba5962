"""OpenAI, and any server that speaks its chat completions: llama.cpp, Ollama, vLLM, gateways."""

import json
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from loop.models.adapter import (
    Answer,
    Ask,
    Message,
    Option,
    Picture,
    Stop,
    client_options,
    count_tokens,
    stop_of,
)
from loop.models.endpoint import Endpoint
from loop.models.faults import http_fault, network_fault, reading_a_reply

_STOPS: dict[str, Stop] = {"stop": "complete", "length": "cut_off", "content_filter": "refused"}


class OpenAIAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self.options: dict[Option, tuple[str, ...]] = {
            "effort": ("reasoning", "thinking"),
            "schema": ("response_format", "json_schema"),
            "max_tokens": ("max_completion_tokens",),
        }
        self._model = endpoint.model
        self._client = openai.OpenAI(
            api_key=endpoint.key,
            base_url=endpoint.url,
            default_headers=endpoint.headers,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(**client_options(endpoint)),
        )

    def send(self, ask: Ask, seconds: float, without: frozenset[Option]) -> Answer:
        request = self._request(ask, without)
        with reading_a_reply():
            try:
                reply = self._client.chat.completions.create(**request, timeout=seconds)
            except openai.APIStatusError as error:
                raise http_fault(error.status_code, error.body, error.response.headers) from error
            except openai.APIConnectionError as error:
                raise network_fault(error) from error
            return self._answer(reply)

    def _request(self, ask: Ask, without: frozenset[Option]) -> dict[str, Any]:
        # Local servers may ignore the newer name and write without end; OpenAI's reasoning models
        # reject the older one, and say so.
        limit = "max_completion_tokens" if "max_tokens" in without else "max_tokens"
        request: dict[str, Any] = {"model": self._model, limit: ask.max_tokens}
        system = ask.system
        if "effort" not in without:
            request["reasoning_effort"] = ask.effort
        if ask.schema:
            # Some servers ignore response_format, and most do not show it to the model.
            system += f"\n\nReply with JSON that fits this schema: {json.dumps(ask.schema)}"
        if ask.schema and "schema" not in without:
            named = {"name": "reply", "schema": ask.schema, "strict": _is_strict(ask.schema)}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        messages = [{"role": "system", "content": system.strip()}] if system else []
        return request | {"messages": messages + [_message(turn) for turn in ask.turns]}

    def _answer(self, reply: ChatCompletion) -> Answer:
        if error := getattr(reply, "error", None):
            raise http_fault(200, error)
        model, tokens = str(reply.model or self._model), None
        if usage := reply.usage:
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0)
            tokens = count_tokens(usage.prompt_tokens, usage.completion_tokens, cached)
            # Some servers count thinking in the total alone.
            if tokens and isinstance(usage.total_tokens, int):
                written = max(tokens.output, usage.total_tokens - tokens.input)
                tokens = count_tokens(tokens.input, written, cached)
        if not reply.choices or not reply.choices[0].message:
            return Answer("", None, model, tokens, "no choices")
        choice = reply.choices[0]
        if refusal := choice.message.refusal:
            return Answer(str(refusal), "refused", model, tokens, str(refusal))
        text, reason = choice.message.content or "", str(choice.finish_reason)
        if not isinstance(text, str):
            raise TypeError("content is not text")
        return Answer(text, stop_of(choice.finish_reason, _STOPS), model, tokens, reason)


def _message(turn: Message) -> dict[str, Any]:
    texts = [part for part in turn.parts if isinstance(part, str)]
    if len(texts) == len(turn.parts):  # text-only servers take no list of parts
        return {"role": turn.role, "content": "\n\n".join(texts)}
    return {"role": turn.role, "content": [_part(part) for part in turn.parts]}


def _part(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    url = f"data:{part.media_type};base64,{part.base64}"
    return {"type": "image_url", "image_url": {"url": url}}


def _is_strict(schema: object) -> bool:
    """Strict mode is an error unless every object is closed and requires all its properties."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_is_strict, schema.values()))
