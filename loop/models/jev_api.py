"""Jev, TypeSafe's decision model. It writes no text: it answers one Choice question."""

import json
from typing import Any

import httpx2
import typesafe_sdk as typesafe

from loop.errors import EnvironmentFailure
from loop.models.adapter import Answer, Ask, Option, client_options, count_tokens
from loop.models.endpoint import Endpoint
from loop.models.faults import Fault, http_fault, network_fault, reading_a_reply

_QUESTION = "move"


class JevAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        if " " in endpoint.key:
            raise EnvironmentFailure(f"{endpoint.key_variable} holds a space. Copy it again.")
        self.options: dict[Option, tuple[str, ...]] = {}
        self._model = endpoint.model
        self._client = typesafe.TypeSafeClient(
            api_key=endpoint.key,
            base_url=endpoint.url,
            model=endpoint.model,
            headers=endpoint.headers,
            retry=typesafe.RetryPolicy(max_retries=0),
            compression=False,  # a gateway may not read zstd
            http_client=httpx2.Client(**client_options(endpoint)),
        )

    def send(self, ask: Ask, seconds: float, without: frozenset[Option]) -> Answer:
        """The answer's text is the JSON of Jev's own, which nothing has checked yet."""
        assert ask.question
        choice = typesafe.Choice(instructions=ask.system, criteria=ask.question.criteria)
        with reading_a_reply():
            try:
                reply = self._client.system_one(
                    ask.question.state, {_QUESTION: choice}, timeout=seconds
                )
            except typesafe.TypeSafeAPIResponseValidationError as error:
                # A malformed answer is still the model's, and says what it cost.
                return self._answer(error.body)
            except typesafe.TypeSafeAPIError as error:
                raise http_fault(error.status, error.body, error.headers) from error
            except typesafe.TypeSafeAPIConnectionError as error:
                raise network_fault(error) from error
            return self._answer(reply.model_dump())

    def _answer(self, body: Any) -> Answer:
        if not isinstance(body, dict):
            raise Fault("transient", "the reply is not in the provider's format", billed=True)
        if body.get("error"):
            raise http_fault(200, body)
        usage = body.get("usage") or {}
        tokens = count_tokens(usage.get("input_tokens"), usage.get("output_tokens") or 0)
        text = json.dumps(body["answers"].get(_QUESTION))
        return Answer(text, "complete", str(body.get("model") or self._model), tokens)
