"""What a call cost, and the most that it can cost."""

import json
from dataclasses import asdict, dataclass, replace

from loop.errors import BadInput
from loop.models.adapter import Answer, Ask, Tokens
from loop.models.endpoint import Endpoint
from loop.models.providers import SERVICES
from loop.study.settings import Backend, Prices

_PICTURE_TOKENS = 5000  # Claude shrinks a picture to about 4,800; Gemini counts 1,120
_FRAMING_TOKENS = 500  # roles, and whatever instructions the service adds for a schema
_BYTES_A_TOKEN = 3  # in code; prose has more
_ASSUMED = Prices(input=3, output=15)


@dataclass(frozen=True)
class Tariff:
    backend: Backend
    url: str
    prices: Prices | None  # None: look them up
    caveat: str = ""  # set when the prices are assumed

    def cost(self, tokens: Tokens, model: str = "") -> float:
        """`model` is the one that answered: services reroute retired names to dearer models."""
        if self.prices:
            return max(_at(self.prices, tokens), self.listed(tokens, model) if self.caveat else 0)
        return self.listed(tokens, model) or self.listed(tokens, self.backend.model)

    def charge(self, ask: Ask, answer: Answer) -> float:
        """What the reply does not count is charged at the most that it could be."""
        if answer.tokens and (answer.tokens.output or not answer.text):
            return self.cost(answer.tokens, answer.model)
        # A server may write past `max_tokens`.
        written = max(ask.max_tokens, len(answer.text) // _BYTES_A_TOKEN)
        if answer.tokens:
            return self.cost(replace(answer.tokens, output=written), answer.model)
        return self.ceiling(replace(ask, max_tokens=written), answer.model)

    def ceiling(self, ask: Ask, model: str = "") -> float:
        """A token is at least a byte, so this needs no tokenizer."""
        parts = [ask.system, json.dumps(ask.schema), *(p for t in ask.turns for p in t.parts)]
        if ask.question:
            parts.append(json.dumps(asdict(ask.question)))
        sent = _FRAMING_TOKENS + sum(
            len(part.encode()) if isinstance(part, str) else _PICTURE_TOKENS for part in parts
        )
        cached = (0, 0), (sent, 0), (0, sent)
        return max(self.cost(Tokens(sent, ask.max_tokens, *each), model) for each in cached)

    def listed(self, tokens: Tokens, model: str) -> float:
        """The price in genai-prices' bundled table, or 0 when it has none."""
        from genai_prices import Usage, calc_price

        if not model:
            return 0.0
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        try:
            return float(calc_price(usage, model, provider_api_url=self.url).total_price)
        except LookupError:
            vendor = SERVICES[self.backend.provider].priced_as
        model = SERVICES[self.backend.provider].own_name(model)
        try:
            return float(calc_price(usage, model, provider_id=vendor).total_price)
        except LookupError:
            return 0.0


def find_tariff(backend: Backend, endpoint: Endpoint) -> Tariff:
    tariff = Tariff(backend, endpoint.url, backend.prices)
    if backend.prices or tariff.listed(Tokens(1000, 1000), backend.model):
        return tariff
    # Credentials of its own suggest a proxy for a paid service, not a model on this machine.
    is_proxy = backend.api_key_env or backend.headers
    if backend.provider == "openai" and endpoint.is_loopback and not is_proxy:
        caveat = (
            f"No price is known for {backend}, so ${_ASSUMED.input:g} in and ${_ASSUMED.output:g} "
            "out a million tokens is assumed; `prices: {input: 0, output: 0}` says that it is free."
        )
        return Tariff(backend, endpoint.url, _ASSUMED, caveat)
    raise BadInput(
        f"No price is known for {backend}, so limits.usd could not be kept. Check the name, or set "
        f"`prices` in program.md, in US dollars a million tokens: {{provider: {backend.provider}, "
        f"model: {backend.model}, prices: {{input: 3, output: 15}}}}"
    )


def _at(prices: Prices, tokens: Tokens) -> float:
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = tokens.input - tokens.cache_read - tokens.cache_write
    cached = tokens.cache_read * read + tokens.cache_write * write
    return (fresh * prices.input + cached + tokens.output * prices.output) / 1e6
