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
BotName = Annotated[
    str, Option(metavar="NAME", help="baseline, random, a name in game.yaml, or a player's file.")
]


Policy = Annotated[
    Path | None, Option(metavar="FILE", help="How a model player should play, in prose.")
]
Usd = Annotated[
    float | None,
    Option(help="The most that the ledger may reach, earlier commands included. [default: 10]"),
]
LedgerFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Count spend here, not in the ledger that all games share."),
]
Gateway = Annotated[bool, Option("--gateway", help="Reach Jev through Vercel's AI Gateway.")]
BaseUrl = Annotated[
    str | None, Option(metavar="URL", help="The model's address, in place of its provider's.")
]
KeyVariable = Annotated[
    str | None,
    Option(metavar="NAME", help="The variable that holds the key, if not the usual one."),
]
Prices = Annotated[
    str | None,
    Option(metavar="IN,OUT", help="US dollars a million tokens, for a model of unknown price."),
]
