"""What the page may ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Fraction = Annotated[float, Field(ge=0, le=1)]


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Signal(_Command):
    do: Literal["step", "autoplay", "pause", "hidden", "consent", "withdraw"]


class End(_Command):
    do: Literal["end"]


class Reset(_Command):
    do: Literal["reset"]
    seed: int = Field(ge=0, le=2**52)


class Pick(_Command):
    do: Literal["pick"]
    option: str
    position: str  # the one on show when the person chose


class Key(_Command):
    do: Literal["key"]
    key: str = Field(pattern=r"^(Arrow(Up|Down|Left|Right)|Space|Enter|[a-zA-Z0-9])$")


class Tap(_Command):
    do: Literal["tap"]
    x: Fraction
    y: Fraction


Move = Pick | Key | Tap
GameCommand = End | Reset | Move  # those that the game's thread carries out
Command = Signal | GameCommand
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="do")])
