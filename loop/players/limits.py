"""What a person cannot do, and so what a bot of a frames game may not."""

import math
from dataclasses import asdict, dataclass

from loop.errors import BadInput

_MOST_SECONDS = 5


@dataclass(frozen=True)
class HumanLimits:
    light: float = 0.16  # the dimmest thing that the eyes report, from 0 to 1
    reaction: float = 0.15  # how old a view is when the bot gets it
    lag: float = 0.05  # from deciding on a tap to its landing
    jitter: float = 0.02  # the lag varies by this much either way
    repeat: float = 0.12  # between two taps

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name == "light" and not 0 <= value <= 1:
                raise BadInput(f"--light takes a share of full light, from 0 to 1, not {value:g}.")
            if not 0 <= value <= _MOST_SECONDS:
                hint = f" {value:g} ms is {value / 1000:g}." if 0 < value < math.inf else ""
                raise BadInput(
                    f"--{name} takes seconds, from 0 to {_MOST_SECONDS}, not {value:g}.{hint}"
                )

    def __str__(self) -> str:
        return (
            f"light at least {self.light:g}, reaction {self.reaction:g} s, touch lag "
            f"{self.lag * 1000:g} ± {self.jitter * 1000:g} ms, repeat tap {self.repeat:g} s"
        )


def limits_for(kind: str, **flags: float | None) -> HumanLimits:
    """The defaults, but for the flags that were given."""
    given = {name: value for name, value in flags.items() if value is not None}
    if given and kind != "frames":
        raise BadInput(
            f"--{next(iter(given))} is for a frames game, and this one waits for each move. "
            "Remove it."
        )
    return HumanLimits(**given)
