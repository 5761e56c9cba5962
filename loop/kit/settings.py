"""The settings under `browser` that a night and an exported test both follow."""

import keyword
import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)

from .conditions import Condition, Pattern
from .invariants import BEFORE, MeterInvariant
from .numbers import DecimalMark
from .regions import Region
from .variables import variables

ANY_CERTIFICATE = "any"
SESSION = "NIGHTLOOP_STORAGE_STATE"  # holds the JSON of `storage_state`, and wins over its file
_SECRET_HEADER = re.compile(r"auth|token|secret|password|key|bypass", re.IGNORECASE)
_BROWSERS_HEADER = re.compile(
    r"host|(set-)?cookie2?|content-length|connection|keep-alive|te|trailer|transfer-encoding"
    r"|upgrade|proxy-.*",
    re.IGNORECASE,
)


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _meter_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or name == BEFORE:
        raise ValueError(f'"{name}" cannot name a meter. Use one word, such as last_win')
    return name


def _invariant(text: str, info: ValidationInfo) -> str:
    if "meters" in info.data:  # else they have a mistake of their own
        MeterInvariant(text, info.data["meters"])
    return text


def _from_a_variable(text: str, what: str = "it") -> str:
    if not variables(text):
        raise ValueError(f"{what} would be committed. Write ${{NAME}} here, and NAME=value in .env")
    return text


def _headers(given: Any) -> Any:
    """It comes before pydantic's own checks, whose messages quote the value."""
    if not isinstance(given, dict):
        raise ValueError("write each header as `Name: value`, on a line of its own")
    headers = {str(k): str(v).lower() if isinstance(v, bool) else v for k, v in given.items()}
    for name, text in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not isinstance(text, str):
            raise ValueError("write each header as `Name: value`, with no space in the name")
        if _BROWSERS_HEADER.fullmatch(name):
            raise ValueError(f"only the browser may set {name}. Cookies go in storage_state")
        if _SECRET_HEADER.search(name):
            _from_a_variable(text, f"the value of {name}")
    return headers


def _account(given: Any) -> Any:
    if not (given is None or isinstance(given, dict | HttpCredentials)):
        raise ValueError("write `username:` and `password:` under it, each on a line of its own")
    return given


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:(\d{1,5}|\{port\}))?/?", text, re.I):
        raise ValueError("write an origin such as https://api.example.com, with no path and no *")
    return text


def _locale(text: Any) -> Any:
    tag = "no" if text is False else text  # YAML's reading of Norwegian
    if tag is None:
        return None
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", str(tag)):
        raise ValueError(f'"{str(tag)[:40]}" is not a language tag, such as de or pt-BR')
    return str(tag).replace("_", "-")


def _ocr_languages(given: Any) -> Any:
    """Tesseract's own way to list them is rus+eng."""
    names = re.split(r"\s*[+,]\s*", given) if isinstance(given, str) else given
    if not isinstance(names, list | tuple):
        return names
    for name in names:
        if not re.fullmatch(r"[A-Za-z]{3}([_-][A-Za-z]{3,8}){,2}", str(name)):
            raise ValueError(
                f'"{str(name)[:40]}" is not a language of Tesseract, such as rus, ell or kor'
            )
    return [name.lower().replace("-", "_") for name in names]


Text = Annotated[str, Field(min_length=1)]
_STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class HttpCredentials(BaseModel):
    model_config = _STRICT

    username: Text
    password: Annotated[str, AfterValidator(_from_a_variable)]


class SessionSettings(BaseModel):
    model_config = _STRICT

    url: Text
    judge: Annotated[tuple[Condition, ...], BeforeValidator(listed), Field(min_length=1)]
    serve: str | None = None
    serve_in: Text = "."  # the folder in which it runs, from the study's
    secrets: dict[str, str] = {}
    timeout: float = Field(default=60, gt=0)
    device: str | None = None
    canvas: str | None = None
    axes: Literal["canvas", "screen"] = "canvas"  # of fractions, where CSS turns the canvas
    keep_out: tuple[Region, ...] = ()
    max_inputs: int = Field(default=25, gt=0)
    allow_hosts: Annotated[tuple[str, ...], BeforeValidator(listed)] | None = None
    storage_state: Text | None = None
    http_credentials: Annotated[HttpCredentials | None, BeforeValidator(_account)] = None
    headers: Annotated[dict[str, str], BeforeValidator(_headers)] = {}
    own_origins: Annotated[
        tuple[Annotated[str, AfterValidator(_origin)], ...], BeforeValidator(listed)
    ] = ()
    certificate: Text | None = None
    locale: Annotated[str | None, BeforeValidator(_locale)] = None
    ocr_language: Annotated[tuple[str, ...], BeforeValidator(_ocr_languages)] = ()
    rounds: int = Field(default=1, gt=0)
    opening_inputs: int = Field(default=0, ge=0)  # for a title or a menu. The judge ignores them
    errors: Literal["report", "fail"] = "report"
    ignore_errors: Annotated[tuple[Pattern, ...], BeforeValidator(listed)] = ()
    meters: dict[Annotated[str, AfterValidator(_meter_name)], Region] = {}
    invariants: Annotated[
        tuple[Annotated[str, AfterValidator(_invariant)], ...], BeforeValidator(listed)
    ] = ()
    decimal_mark: DecimalMark | None = None

    @property
    def judges_by_changes(self) -> bool:
        """By those alone."""
        return all(condition.changes for condition in self.judge)

    @property
    def access_templates(self) -> list[str]:
        account = self.http_credentials.model_dump() if self.http_credentials else {}
        return [*account.values(), *self.headers.values()]

    @property
    def secret_templates(self) -> str:
        """All the text whose variables are secrets."""
        return " ".join([*self.secrets.values(), *self.access_templates])

    @property
    def secret_names(self) -> list[str]:
        """Of the variables that hold secrets."""
        return [*variables(self.secret_templates), *([SESSION] if self.storage_state else [])]

    @field_validator("certificate", mode="before")
    @classmethod
    def _any_or_a_file(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError(f"name a certificate's file, or write `{ANY_CERTIFICATE}`")
        return ANY_CERTIFICATE if str(value).lower() == ANY_CERTIFICATE else value

    @field_validator("keep_out", mode="before")
    @classmethod
    def _one_region(cls, value: Any) -> Any:
        lone = isinstance(value, list) and value and not isinstance(value[0], list)
        return [value] if lone else value
