"""How much an experiment may spend. With few attempts for the night, rigour starves the search."""

from dataclasses import astuple, dataclass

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
