"""Where things are on a layout's canvas, in units of which the canvas is 540 high."""

from dataclasses import dataclass

from .slot import REELS, ROWS
from .variety import Variety

HEIGHT = 540
DECK_WIDTHS = {"info": 40, "balance": 140, "bet": 196, "win": 130, "buttons": 190}


@dataclass(frozen=True)
class Box:
    """A rectangle, by its centre."""

    x: float
    y: float
    w: float
    h: float


@dataclass(frozen=True)
class Stage:
    pixels: tuple[int, int]
    width: float
    height: float
    boxes: dict[str, Box]
    picks: list[Box]
    start_anywhere: bool


def make_stage(vary: Variety) -> Stage:
    pixels = vary.one((960, 540), (800, 450), (896, 504), (864, 540), (900, 540), (832, 520))
    width = HEIGHT * pixels[0] / pixels[1]
    side = vary.one("right", "left", "bottom")
    boxes = _bottom_deck(vary, width) if side == "bottom" else _side_column(vary, width, side)
    bet = boxes["bet"]
    boxes |= {
        "bet": Box(bet.x, bet.y, 108, bet.h),
        "less": Box(bet.x - 78, bet.y, 38, 38),
        "more": Box(bet.x + 78, bet.y, 38, 38),
        "start": Box(width / 2 + vary.one(0, 0, -230, 230), vary.number(440, 420, 475), 230, 60),
    }
    picks = _picks(vary, boxes["reels"])
    return Stage(pixels, width, HEIGHT, boxes, picks, start_anywhere=vary.one(True, False))


def _side_column(vary: Variety, width: float, side: str) -> dict[str, Box]:
    def from_edge(distance: float) -> float:
        return width - distance if side == "right" else distance

    column, spin_y = from_edge(vary.number(90, 68, 98)), vary.number(280, 150, 360)
    size = vary.number(112, 88, 116)
    middle = from_edge(width / 2 + 44)
    logo_y, message_y, reels_y = vary.one((42, 452, 252), (34, 92, 296))
    deck = _spread(vary.order("info", "balance", "bet", "win"), width, 511)
    return deck | {
        "deck": Box(width / 2, 511, width, 58),
        "logo": Box(middle, logo_y, 480, 70),
        "message": Box(middle, message_y, 440, 40),
        "reels": Box(middle, reels_y, REELS * ((width - 300) // REELS), ROWS * 108),
        "spin": Box(column, spin_y, size, size),
        "max": Box(column, spin_y + vary.one(1, -1) * (size / 2 + 38), 100, 44),
    }


def _bottom_deck(vary: Variety, width: float) -> dict[str, Box]:
    deck = _spread(vary.order(*DECK_WIDTHS), width, 490)
    buttons, toward = deck.pop("buttons"), vary.one(1, -1)
    size = vary.number(84, 76, 88)
    return deck | {
        "deck": Box(width / 2, 490, width, 100),
        "logo": Box(width / 2, 32, 480, 64),
        "message": Box(width / 2, 84, 440, 38),
        "reels": Box(width / 2, 271, REELS * vary.number(120, 112, 132), ROWS * 100),
        "spin": Box(buttons.x + toward * 52, buttons.y, size, size),
        "max": Box(buttons.x - toward * 50, buttons.y, 90, 44),
    }


def _spread(names: list[str], width: float, y: float) -> dict[str, Box]:
    gap = (width - sum(DECK_WIDTHS[name] for name in names)) / (len(names) + 1)
    boxes, left = {}, gap
    for name in names:
        boxes[name] = Box(left + DECK_WIDTHS[name] / 2, y, DECK_WIDTHS[name], 42)
        left += DECK_WIDTHS[name] + gap
    return boxes


def _picks(vary: Variety, reels: Box) -> list[Box]:
    count = vary.one(3, 3, 2, 4)
    step = reels.w / count
    size = min(150, step - 16)
    return [
        Box(
            reels.x + (place - (count - 1) / 2) * step,
            reels.y + vary.number(36, -5, 70),
            size,
            size,
        )
        for place in range(count)
    ]
