"""The slot's rules. A round's outcome depends only on the seed and the round's number."""

from dataclasses import dataclass
from random import Random

from .web import Refusal

REELS, ROWS = 5, 3
BETS = (1, 2, 5, 10, 20, 50, 100)
OPENING_BALANCE = 1000
# What three in a row of each symbol pays, in bets. Each further symbol doubles it.
PAYS = (1, 1, 2, 3, 4, 5, 8)
SCATTER = len(PAYS)
BONUS_PRIZES = (2, 3, 5, 8, 10)
BONUS_CHANCE, WIN_CHANCE = 0.2, 0.3

Grid = list[list[int]]
Cell = tuple[int, int]


@dataclass(frozen=True)
class Round:
    grid: Grid
    lit: list[Cell]
    pays: int
    prizes: list[int]
    spin_ms: int


def deal(seed: int, number: int) -> Round:
    rng = Random(f"round:{seed}:{number}")
    luck, spin_ms = rng.random(), rng.randint(1000, 2200)
    grid = _losing_grid(rng)
    if luck < BONUS_CHANCE:
        cells = [(reel, rng.randrange(ROWS)) for reel in rng.sample(range(REELS), 3)]
        prizes = rng.sample(BONUS_PRIZES, len(BONUS_PRIZES))
        return Round(_place(grid, cells, SCATTER), cells, 0, prizes, spin_ms)
    if luck < BONUS_CHANCE + WIN_CHANCE:
        row, length = rng.randrange(ROWS), rng.choice((3, 3, 3, 4, 4, 5))
        after = grid[length][row] if length < REELS else None
        symbol = rng.choice([symbol for symbol in range(SCATTER) if symbol != after])
        cells = [(reel, row) for reel in range(length)]
        pays = PAYS[symbol] * 2 ** (length - 3)
        return Round(_place(grid, cells, symbol), cells, pays, [], spin_ms)
    return Round(grid, [], 0, [], spin_ms)


def _losing_grid(rng: Random) -> Grid:
    while True:
        grid = [rng.sample(range(SCATTER), ROWS) for _ in range(REELS)]
        if not any(grid[0][row] == grid[1][row] == grid[2][row] for row in range(ROWS)):
            return grid


def _place(grid: Grid, cells: list[Cell], symbol: int) -> Grid:
    for reel, row in cells:
        grid[reel][row] = symbol
    return grid


class Table:
    """One player's game: spin, pick if there is a bonus, settle, in that order."""

    def __init__(self, seed: int, choices: int) -> None:
        self._seed = seed
        self._choices = choices
        self.restart()

    def restart(self) -> Grid:
        """Go back to the first round, and return what the reels show before it."""
        self.balance = OPENING_BALANCE
        self._played = 0
        self._bet = 0
        self._round: Round | None = None
        self._prize: int | None = None
        return _losing_grid(Random(f"opening:{self._seed}"))

    def spin(self, bet: int) -> Round:
        if bet not in BETS:
            raise Refusal(400, f"The bet must be one of {', '.join(map(str, BETS))}.")
        if self._round:
            raise Refusal(409, "A round is in play. Settle it first.")
        if bet > self.balance:
            raise Refusal(402, "The balance does not cover that bet.")
        self._round, self._bet, self._prize = deal(self._seed, self._played), bet, None
        self._played += 1
        self.balance -= bet
        return self._round

    def pick(self, choice: int) -> int:
        if not self._round or not self._round.prizes or self._prize is not None:
            raise Refusal(409, "No bonus is waiting for a pick.")
        if not 0 <= choice < self._choices:
            raise Refusal(400, f"The choice must be from 0 to {self._choices - 1}.")
        self._prize = self._round.prizes[choice]
        return self._prize * self._bet

    def settle(self) -> int:
        if not self._round:
            raise Refusal(409, "There is no round to settle. Spin first.")
        if self._round.prizes and self._prize is None:
            raise Refusal(409, "The bonus is waiting for a pick.")
        win = (self._prize or self._round.pays) * self._bet
        self._round = None
        self.balance += win
        return win
