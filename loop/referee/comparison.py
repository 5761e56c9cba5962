"""One experiment as the referee sees it: its attempts, and how many it may spend."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import islice
from typing import Protocol

from loop.records import Outcome, PlantedFault, Role
from loop.referee.history import History
from loop.referee.score import Score


@dataclass(frozen=True)
class PlannedAttempt:
    seed: int
    rival: bool = False  # the champion runs it, not the candidate
    role: Role = ""
    fault: PlantedFault | None = None
    is_a_peek: bool = False

    @property
    def is_a_control(self) -> bool:
        return bool(self.fault and self.fault.dead_from)


class Attempts(Protocol):
    """Runs an experiment's attempts, and owns their outcomes."""

    rivals: list[Outcome]  # the champion's

    @property
    def counted(self) -> list[Outcome]:
        """The candidate's."""

    def measure(self, planned: Sequence[PlannedAttempt], /) -> list[Outcome]:
        """An outcome for each, in order, and none of them void."""


@dataclass(frozen=True)
class Ruling:
    keep: bool
    reason: str
    tied: bool = False


class Comparison:
    def __init__(
        self,
        history: History,
        attempts: Attempts,
        seeds: Iterator[int],
        width: int = 1,
        pairs: int = 1,
    ) -> None:
        """`width` attempts run at once, so asking for fewer saves no time."""
        self.history, self.width, self.pairs = history, width, pairs
        self._attempts, self._seeds = attempts, seeds
        self._pairs = 0

    @property
    def candidate(self) -> list[Outcome]:
        return self._attempts.counted

    @property
    def rivals(self) -> list[Outcome]:
        return Score(self._attempts.rivals).outcomes

    @property
    def champion(self) -> Score:
        """On new seeds only, oldest first: a seed that was picked for its result says nothing."""
        return Score(self.history.champion_outcomes + [o for o in self.rivals if not o.role])

    @property
    def champion_runs(self) -> list[Outcome]:
        return Score(self.history.champion_runs + self.rivals).outcomes

    def new_seeds(self, count: int) -> list[int]:
        return list(islice(self._seeds, count))

    def run(self, runs: Sequence[PlannedAttempt]) -> list[Outcome]:
        return self._attempts.measure(runs) if runs else []

    def run_candidate(self, seeds: Sequence[int], role: Role = "") -> list[Outcome]:
        return self.run([PlannedAttempt(seed, False, role) for seed in seeds])

    def run_champion(self, seeds: Sequence[int], role: Role = "") -> list[Outcome]:
        return self.run([PlannedAttempt(seed, True, role) for seed in seeds])

    def run_pair(self, seed: int, role: Role = "") -> tuple[Outcome, Outcome]:
        return self.run_pairs([seed], role)[0]

    def run_pairs(self, seeds: Sequence[int], role: Role = "") -> list[tuple[Outcome, Outcome]]:
        """The candidate's outcome and the champion's. They take turns to go first."""
        orders = [1 if (self._pairs + n) % 2 else -1 for n in range(len(seeds))]
        self._pairs += len(seeds)
        sides = [
            [PlannedAttempt(seed, False, role), PlannedAttempt(seed, True, role)][::order]
            for seed, order in zip(seeds, orders, strict=True)
        ]
        firsts, seconds = ([side[turn] for side in sides] for turn in (0, 1))
        outcomes = self.run([*firsts, *seconds])
        both = zip(outcomes, outcomes[len(seeds) :], orders, strict=False)
        return [(a, b) if order == 1 else (b, a) for a, b, order in both]

    def run_timed_pairs(self, seeds: Sequence[int]) -> list[tuple[Outcome, Outcome]]:
        """A pair that a lost worker split between two machines is run again."""
        pairs: list[tuple[Outcome, Outcome]] = []
        while seeds:
            whole = [(a, b) for a, b in self.run_pairs(seeds) if a.worker == b.worker]
            pairs, seeds = pairs + whole, self.new_seeds(len(seeds) - len(whole))
        return pairs


_TIGHT_BUDGET, _AMPLE_BUDGET = 600, 3000


@dataclass(frozen=True)
class Effort:
    patience: float  # how far the log odds of a gain may fall before a candidate is dropped
    luck: float  # a lead must be rarer than this among equal versions
    proof: float  # the log odds by which fresh seeds must bear out a replayed fix
    failing_seeds: float  # replayed before an edit is said to fix none
    passing_seeds: float  # replayed to tell an edit that fixes nothing from one that does harm
    ahead: float  # the share of spare workers given attempts that may prove needless
    suspicion: float  # the log odds of a collapse at which a failing champion is run again

    @classmethod
    def within(cls, budget: int | None) -> "Effort":
        ease = ((budget or _AMPLE_BUDGET) - _TIGHT_BUDGET) / (_AMPLE_BUDGET - _TIGHT_BUDGET)
        ends = zip(astuple(_TIGHT), astuple(_AMPLE), strict=True)
        return cls(*(tight + (ample - tight) * min(1, max(0, ease)) for tight, ample in ends))


_TIGHT = Effort(
    patience=1.1, luck=0.02, proof=0, failing_seeds=4, passing_seeds=1, ahead=0, suspicion=0.9
)
_AMPLE = Effort(
    patience=2.8, luck=0.002, proof=2.8, failing_seeds=8, passing_seeds=3, ahead=1, suspicion=0
)
