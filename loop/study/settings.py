"""The settings at the top of program.md, as types. Durations are seconds."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pathspec import GitIgnoreSpec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from loop.kit.conditions import Condition
from loop.kit.settings import SessionSettings, Text, listed
from loop.kit.variables import variables

Provider = Literal["auto", "explorer", "command", "local", "anthropic", "gemini", "openai"]
_MODELS = ("anthropic", "gemini", "openai")


def _inside_the_study(path: str) -> str:
    if not path or path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f'"{path}" must be a path inside the study, relative to program.md')
    if "\\" in path:
        raise ValueError(f'write "{path}" with forward slashes')
    try:
        GitIgnoreSpec.from_lines([f"/{path}"])
    except (ValueError, re.error):
        raise ValueError(f'"{path}" is not a path or a glob. Check its [brackets]') from None
    return path.removeprefix("./")


Paths = Annotated[
    tuple[Annotated[str, AfterValidator(_inside_the_study)], ...], BeforeValidator(listed)
]


class _Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Prices(_Settings):
    """US dollars for a million tokens. Cached input costs as `input` unless it is priced."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class Backend(_Settings):
    """A coder or a vision back end: `provider[:model]`, or a mapping that adds a gateway."""

    provider: Provider = "auto"
    model: str = ""  # for the `command` provider, the command
    base_url: str | None = None
    api_key_env: str | None = None  # the variable that holds the key, if not the usual one
    api_version: str | None = None  # Gemini only
    headers: dict[str, str] = {}
    prices: Prices | None = None
    images: bool = True  # false for a text-only coder
    max_tokens: int | None = Field(default=None, gt=0)
    timeout: float | None = Field(default=None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"provider": value}
        if not isinstance(value, dict):
            return value
        value = dict(value)
        if "provider" not in value:
            if "command" in value:
                value.update(provider="command", model=value.pop("command"))
            elif "model" in value:
                value["provider"] = value.pop("model")
        provider, colon, model = str(value.get("provider", "auto")).partition(":")
        return {**value, "provider": provider, "model": model.strip()} if colon else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.provider in ("openai", "command") and not self.model:
            what = "MODEL" if self.provider == "openai" else "CMD"
            raise ValueError(f'write "{self.provider}:{what}"')
        if self.base_url and not self.is_model:
            raise ValueError("base_url needs a provider: anthropic, gemini or openai")
        return self

    @property
    def is_model(self) -> bool:
        return self.provider in _MODELS

    @property
    def key_variables(self) -> list[str]:
        """Those that it names itself, beside its provider's usual one."""
        return [*filter(None, [self.api_key_env]), *variables(" ".join(self.headers.values()))]

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}" if self.model else self.provider


class Milestone(Condition):
    name: Text


class Viewport(_Settings):
    width: int = Field(ge=100, le=8000)
    height: int = Field(ge=100, le=8000)

    @model_validator(mode="before")
    @classmethod
    def _pair(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = value.lower().split("x")
        if isinstance(value, list) and len(value) == 2:
            return {"width": value[0], "height": value[1]}
        return value


class Browser(SessionSettings):
    milestones: tuple[Milestone, ...] = ()
    clock: Literal["real", "virtual"] = "real"
    vision_cache: bool = True
    gpu: bool = True  # a real one, where there is one
    viewport: Viewport | None = None
    allow: Annotated[tuple[Text, ...], BeforeValidator(listed)] = ()  # more imports and calls
    probe: bool = False  # lets the explorer press things on a site away from loopback
    careful: bool | None = None  # by default, on a site away from loopback
    trace: bool = False

    @property
    def needs_a_vision_model(self) -> bool:
        return any(condition.sees for condition in (*self.judge, *self.milestones))

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not re.match(r"https?://[^/\s]+|file:///", url):
            raise ValueError(f'"{url}" must start with http://, https:// or file:///')
        return url

    @field_validator("milestones", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        """Takes `name: condition` pairs, in a mapping or a list, as well as a `name` key."""
        items = [{k: v} for k, v in value.items()] if isinstance(value, dict) else value
        if not isinstance(items, list):
            return value
        return [
            {"name": name, **body}
            if isinstance(item, dict)
            and len(item) == 1
            and isinstance(body := item[name := next(iter(item))], dict)
            else item
            for item in items
        ]

    @model_validator(mode="after")
    def _port_has_a_server(self) -> Self:
        if "{port}" in self.url and not self.serve:
            raise ValueError("url has {port}, which needs a `serve` command to listen on it")
        return self


class Command(_Settings):
    run: Text | None = None  # None where a Task is given from Python
    setup: Text | None = None
    setup_timeout: float = Field(default=600, gt=0)
    link: Paths = ()
    metric: str | None = None
    direction: Literal["lower", "higher"] | None = None
    min_effect: Annotated[str, Field(pattern=r"^\d*\.?\d+(e[-+]?\d+)? ?%?$")] = "0"
    guard: str | None = None
    control: bool = True  # whether breaking the editable files must change the result
    timeout: float = Field(default=60, gt=0)

    @model_validator(mode="after")
    def _has_direction(self) -> Self:
        if self.metric and not self.direction:
            raise ValueError("a metric needs `direction: lower` or `direction: higher`")
        return self

    def gain(self, new: float, old: float) -> float:
        return old - new if self.direction == "lower" else new - old

    def is_better(self, new: float, old: float) -> bool:
        gain = self.gain(new, old)
        return gain > 0 and gain >= self.least_gain(old)

    def least_gain(self, old: float) -> float:
        amount = float(self.min_effect.rstrip("% "))
        return abs(old) * amount / 100 if self.min_effect.endswith("%") else amount


class Goal(_Settings):
    pass_rate: float | None = None
    value: float | None = None
    catch_rate: float | None = Field(default=None, gt=0, le=1)

    @field_validator("pass_rate")
    @classmethod
    def _can_be_shown(cls, rate: float | None) -> float | None:
        if rate is not None and not 0 < rate < 1:
            raise ValueError("use a fraction above 0 and below 1, such as 0.95")
        return rate

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.pass_rate is None) == (self.value is None):
            raise ValueError("give either pass_rate or value")
        return self


class Limits(_Settings):
    experiments: int | None = Field(default=None, ge=0)
    attempts: int | None = Field(default=None, gt=0)
    hours: float | None = Field(default=None, gt=0)
    usd: float | None = Field(default=10, ge=0)
    plateau: int | None = Field(default=None, gt=0)
    disk: float | None = Field(default=None, gt=0)  # megabytes
    outage: float = Field(default=3600, ge=0)

    @field_validator("disk", mode="before")
    @classmethod
    def _megabytes(cls, size: Any) -> Any:
        with suppress(ValueError):
            return float(size) if isinstance(size, str) else size
        try:
            return TypeAdapter(ByteSize).validate_python(size) / 1e6
        except ValueError:
            raise ValueError("give megabytes, or a size such as 2GB") from None


class Confine(_Settings):
    """What edited code may reach beyond its own folder."""

    read: Annotated[tuple[Text, ...], BeforeValidator(listed)] = ()
    write: Annotated[tuple[Text, ...], BeforeValidator(listed)] = ()
    network: bool = False


class Settings(_Settings):
    extends: Text | None = None
    edit: Annotated[Paths, Field(min_length=1)]
    read: Paths = ()
    hide: Paths = ()
    name: str | None = None
    coder: Backend = Backend()
    vision: Backend = Backend()
    referee: Literal["adaptive", "simple"] = "adaptive"
    attempts: int = Field(default=10, gt=0)
    goal: Goal | None = None
    limits: Limits = Limits()
    notify: Text | None = None  # a command
    confine: Confine | None = None
    browser: Browser | None = None
    command: Command | None = None

    @field_validator("confine", mode="before")
    @classmethod
    def _on_or_off(cls, value: Any) -> Any:
        if value is None or isinstance(value, dict | Confine):
            return value
        try:
            return Confine() if TypeAdapter(bool).validate_python(value) else None
        except ValueError:
            raise ValueError("write true, false, or settings such as {network: true}") from None

    @field_validator("coder")
    @classmethod
    def _can_code(cls, coder: Backend) -> Backend:
        if coder.provider == "local":
            raise ValueError('"local" reads screens; the coder that needs no key is "explorer"')
        return coder

    @field_validator("vision")
    @classmethod
    def _can_see(cls, vision: Backend) -> Backend:
        if vision.provider in ("explorer", "command"):
            raise ValueError("use auto, local, anthropic, gemini or openai:MODEL")
        return vision

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if (self.browser is None) == (self.command is None):
            raise ValueError("a study needs either `browser` or `command`, and not both")
        if self.goal and (self.goal.value is None) == bool(self.command and self.command.metric):
            raise ValueError("goal takes `value` when there is a command.metric, else `pass_rate`")
        if self.catch_goal and not self.browser:
            raise ValueError("goal.catch_rate is for a `browser` study. Use command.guard here")
        return self

    @property
    def may_stop_early(self) -> bool:
        """Whether a test that keeps failing alike may be measured by fewer than `attempts`."""
        is_asked_for = "attempts" in self.model_fields_set
        return bool(self.browser) and self.referee == "adaptive" and not is_asked_for

    @property
    def catch_goal(self) -> float | None:
        return self.goal.catch_rate if self.goal else None
