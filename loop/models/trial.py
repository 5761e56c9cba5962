"""A tiny question of the kind that a night asks, to learn beforehand whether it will work."""

from dataclasses import dataclass

from PIL import Image, ImageDraw

from loop.kit.vision.prompt import parse_prompt
from loop.models.adapter import Reply, Tokens
from loop.models.model import Model
from loop.models.vision import as_jpeg, choice_in, state_question

INTRODUCTION = "This is a trial of the connection, before the real work."
COLOUR = "green"
_PROMPT = parse_prompt(
    "\n".join([INTRODUCTION, *(f"## {c}\nThe disc is {c}." for c in ("red", COLOUR, "blue"))])
)


@dataclass(frozen=True)
class TrialResult:
    seconds: float
    mistake: str | None = None  # what was wrong with the answer
    usd_a_question: float = 0  # of the night's, which are larger


def trial_picture() -> bytes:
    """About as large as a game's, and never of one: nobody has yet agreed to send that."""
    image = Image.new("RGB", (960, 540), "white")
    ImageDraw.Draw(image).circle((480, 270), 200, COLOUR)
    return as_jpeg(image)


def try_vision(model: Model) -> TrialResult:
    reply = model.ask(ask := state_question(trial_picture(), _PROMPT), briefly=True)
    answer = choice_in(reply.text, ask)
    wrong = f"called a {COLOUR} disc {answer}" if answer else "named none of the states offered"
    mistake = reply.trouble or (None if answer == COLOUR else wrong)
    return TrialResult(reply.seconds, mistake, scaled_cost(model, reply, Tokens(300, 0)))


def scaled_cost(model: Model, reply: Reply, more: Tokens) -> float:
    """Of a question that takes so many `more` tokens than the one that got this reply."""
    return sum(model.cost(tokens, reply.model) for tokens in (reply.tokens, more) if tokens)
