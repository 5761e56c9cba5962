"""The arguments and flags that the `play` commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

GameName = Annotated[
    str,
    Argument(metavar="GAME", help="snake, 2048, blocks, cave, or a folder that holds game.yaml."),
]
PlayerName = Annotated[
    str,
    Option(
        metavar="NAME",
        help="baseline, random, a name in game.yaml, a player's file, or a model: jev, "
        "anthropic[:MODEL], gemini[:MODEL] or openai:MODEL.",
    ),
]
Games = Annotated[int, Option(min=1, metavar="N", help="How many seeds to play.")]
FirstSeed = Annotated[
    int, Option(min=0, max=2**52, metavar="S", help="The first seed. The rest count up from it.")
]
Ticks = Annotated[
    int | None, Option(metavar="N", help="End a turn game after so many moves, not at its own cap.")
]
Seconds = Annotated[
    float | None, Option(help="End a frames game after so much of its time, not at its own cap.")
]
Url = Annotated[
    str | None, Option("--url", metavar="URL", help="Another build of the game, or its folder.")
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="A new folder for what is written. [default: in nightloop-play/]"),
]
Resume = Annotated[
    Path | None, Option(metavar="DIR", help="Go on with a paused command, in its folder.")
]
OnInvalid = Annotated[
    Literal["pause", "baseline"],
    Option(help="On an invalid answer, pause, or play the baseline's move and count it."),
]

Light = Annotated[
    float | None, Option(help="Frames: the dimmest light that is seen, 0 to 1. [default: 0.16]")
]
Reaction = Annotated[
    float | None, Option(help="Frames: seconds until a view reaches the bot. [default: 0.15]")
]
Lag = Annotated[float | None, Option(help="Frames: seconds until a tap lands. [default: 0.05]")]
Jitter = Annotated[
    float | None, Option(help="Frames: the lag varies by this much either way. [default: 0.02]")
]
Repeat = Annotated[float | None, Option(help="Frames: seconds between two taps. [default: 0.12]")]
