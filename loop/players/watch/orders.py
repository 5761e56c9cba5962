"""What the page may ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Fraction = Annotated[float, Field(ge=0, le=1)]


class _Order(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Signal(_Order):
    do: Literal["step", "autoplay", "pause", "hidden", "consent", "withdraw"]


class End(_Order):
    do: Literal["end"]


class Reset(_Order):
    do: Literal["reset"]
    seed: int = Field(ge=0, le=2**52)


class Pick(_Order):
    do: Literal["pick"]
    option: str
    position: str  # the one on show when the person chose


class Key(_Order):
    do: Literal["key"]
    key: str = Field(pattern=r"^(Arrow(Up|Down|Left|Right)|Space|Enter|[a-zA-Z0-9])$")


class Tap(_Order):
    do: Literal["tap"]
    x: Fraction
    y: Fraction


Move = Pick | Key | Tap
Task = End | Reset | Move  # those that the game's thread carries out
Order = Signal | Task
ORDER: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="do")])
