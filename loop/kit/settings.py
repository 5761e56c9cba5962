"""The settings under `browser` that a night and an exported test both follow."""

import keyword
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


Text = Annotated[str, Field(min_length=1)]


class SessionSettings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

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
    rounds: int = Field(default=1, gt=0)
    errors: Literal["report", "fail"] = "report"
    ignore_errors: Annotated[tuple[Pattern, ...], BeforeValidator(listed)] = ()
    meters: dict[Annotated[str, AfterValidator(_meter_name)], Region] = {}
    invariants: Annotated[
        tuple[Annotated[str, AfterValidator(_invariant)], ...], BeforeValidator(listed)
    ] = ()
    decimal_mark: DecimalMark | None = None

    @field_validator("keep_out", mode="before")
    @classmethod
    def _one_region(cls, value: Any) -> Any:
        lone = isinstance(value, list) and value and not isinstance(value[0], list)
        return [value] if lone else value
