"""From `--player MODEL` and its flags to a player with a key, a price and a budget."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from loop.errors import BadInput, EnvironmentFailure
from loop.models import Ledger, Model, resolve
from loop.models.endpoint import find_endpoint
from loop.models.providers import GATEWAY_KEY, GATEWAY_MODEL, GATEWAY_PREFIX, GATEWAY_URL, SERVICES
from loop.players.model_player import ModelPlayer, ask_in_prose, ask_jev, naming_flags
from loop.study.settings import Backend, Prices
from loop.study.text_file import read_env, read_text, shown_path

_USD = 10.0
_POLICY = "Get the highest final score that you can."
_POLICY_KILOBYTES = 50


@dataclass(frozen=True)
class ModelFlags:
    """The flags that only a model player takes."""

    policy: Path | None = None
    usd: float | None = None
    ledger: Path | None = None
    gateway: bool = False
    base_url: str | None = None
    api_key_env: str | None = None
    prices: str | None = None

    def refuse_unused(self) -> None:
        """A policy that no player reads would be scored as if it had been. A limit is harmless."""
        for field in fields(self):
            if field.name not in ("usd", "ledger") and getattr(self, field.name):
                raise BadInput(
                    f"--{field.name.replace('_', '-')} is for a model player. Remove it, or pass "
                    "--player jev, anthropic, gemini or openai:MODEL."
                )


class _PlayerBackend(Backend):
    """Jev can neither code nor read a screen, so a study's settings do not offer it."""

    provider: Literal["jev", "anthropic", "gemini", "openai"]  # type: ignore[assignment]

    @property
    def is_model(self) -> bool:
        return True


def is_model(spec: str) -> bool:
    return spec.partition(":")[0].lower() in SERVICES


def open_model_player(
    spec: str, flags: ModelFlags, env: Mapping[str, str] | None = None
) -> ModelPlayer:
    """Checks the policy, the key, the address and the price. Makes no request."""
    env = read_env(Path.cwd()) if env is None else env
    policy, ledger = _policy(flags.policy), _ledger(flags)
    backend = resolve(_backend(spec, flags), "player", env)
    is_jev = str(backend.provider) == "jev"
    with naming_flags():
        try:
            endpoint = find_endpoint(backend, env)
        except EnvironmentFailure as error:
            if is_jev and not backend.api_key_env and env.get(GATEWAY_KEY):
                raise EnvironmentFailure(f"{error} To use {GATEWAY_KEY}, pass --gateway.") from None
            raise
    try:
        model = Model(backend, "player", endpoint, ledger)
    except BadInput:
        raise BadInput(
            f"No price is known for {backend}, so --usd could not be kept. Check the name, or pass "
            "--prices IN,OUT in US dollars a million tokens, such as --prices 3,15."
        ) from None
    phrase = ask_jev if is_jev else ask_in_prose
    return ModelPlayer(model.name, endpoint.host, policy, phrase, model, ledger)


def _backend(spec: str, flags: ModelFlags) -> Backend:
    provider, _, model = spec.partition(":")
    provider, model = provider.lower(), model.strip()
    url, key = flags.base_url, flags.api_key_env
    if provider == "openai" and not model:
        raise BadInput("--player openai needs a model. Write openai:MODEL.")
    if url is not None and not url.strip():
        raise BadInput("--base-url is empty. Give an address, or remove it to use the provider's.")
    if flags.gateway:
        if provider != "jev":
            raise BadInput(f"--gateway is for jev. Give {provider} a gateway with --base-url.")
        model = model.removeprefix(GATEWAY_PREFIX)
        model = GATEWAY_MODEL if model in ("", "jev-latest") else GATEWAY_PREFIX + model
        url, key = url or GATEWAY_URL, key or GATEWAY_KEY
    settings = {"provider": provider, "model": model, "base_url": url, "api_key_env": key}
    return _PlayerBackend.model_validate(settings | {"prices": _prices(flags.prices)})


def _prices(text: str | None) -> Prices | None:
    if text is None:
        return None
    try:
        sent, written = (float(part.strip(" $")) for part in text.split(","))
        return Prices(input=sent, output=written)
    except ValueError:
        raise BadInput(
            f'--prices takes IN,OUT in US dollars a million tokens, such as 0.3,2.5, not "{text}".'
        ) from None


def _policy(path: Path | None) -> str:
    if path is None:
        return _POLICY
    try:
        text = read_text(path, _POLICY_KILOBYTES).strip()
    except BadInput as error:
        raise BadInput(f"{error}. --policy takes a file of plain text.") from None
    if not text or "\0" in text:
        raise BadInput(f"{shown_path(path)}: write the policy in this file, as plain text.")
    return text


def _ledger(flags: ModelFlags) -> Ledger:
    usd = _USD if flags.usd is None else flags.usd
    if not 0 <= usd < math.inf:
        raise BadInput(f"--usd takes a number of US dollars, 0 or more, not {usd:g}.")
    path = flags.ledger or _state_folder() / "play" / "ledger.jsonl"
    if path.is_dir() or (path.is_file() and not _starts_as_a_ledger(path)):
        raise BadInput(f"{shown_path(path)} is not a ledger. Give --ledger the name of a new file.")
    return Ledger(path, usd)


def _starts_as_a_ledger(path: Path) -> bool:
    """Lines would be added to any other file. A crash may have torn the first one."""
    with path.open("rb") as file:
        line = file.readline(40)
    is_torn = line != b"\n" and b'{"format": 1, "time"'.startswith(line.rstrip(b"\n"))
    return is_torn or bool(re.match(rb'{"format": \d+, "time"', line))


def _state_folder() -> Path:
    """Not under the current folder: a study runs each attempt in a copy that is then deleted."""
    if home := os.environ.get("NIGHTLOOP_STATE"):
        return Path(home).resolve()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "nightloop"
