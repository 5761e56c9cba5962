"""`referee: simple`: a fixed number of attempts a version, and the higher score wins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from loop.records import History
from loop.referee.score import Measure, Score
from loop.settings import Command

_RELIABLY = 0.5  # a lead on the ladder that a stray slow attempt cannot produce


@dataclass(frozen=True)
class Decision:
    keep: bool
    reason: str
    tied: bool = False


@dataclass(frozen=True)
class SimpleReferee:
    attempts: int
    command: Command | None = None

    def decide(self, history: History, measure: Measure, fresh: Iterator[int]) -> Decision:
        # Without the seed that broke a certificate, any lucky edit would beat the lowered score.
        broke = [
            outcome.seed
            for certificate in history.champion_certificates
            for outcome in certificate.outcomes
            if outcome.status == "fail"
        ][: self.attempts // 3]
        seeds: Sequence[int] = [*broke, *islice(fresh, self.attempts - len(broke))]
        return self.compare(Score(measure(seeds)), Score(history.champion_outcomes))

    def compare(self, candidate: Score, champion: Score) -> Decision:
        scores = f"{candidate}; the champion had {champion}"
        if candidate.rate != champion.rate:
            better = candidate.rate > champion.rate
            return Decision(better, f"{'More' if better else 'Fewer'} passes: {scores}.")
        if self.command and candidate.value is not None and champion.value is not None:
            gain = candidate.value - champion.value
            gain = -gain if self.command.direction == "lower" else gain
            if gain < 0:
                return Decision(False, f"A worse {self.command.metric}: {scores}.")
            if gain > 0 and gain >= _least_gain(self.command.min_effect, champion.value):
                return Decision(True, f"A better {self.command.metric}: {scores}.")
        lead = candidate.lead_on_ladder(champion)
        if abs(lead) >= _RELIABLY:
            return Decision(lead > 0, f"Got {'further' if lead > 0 else 'less far'}: {scores}.")
        return Decision(False, f"A tie: {scores}.", tied=True)


def _least_gain(min_effect: str, value: float) -> float:
    amount = float(min_effect.rstrip("% "))
    return abs(value) * amount / 100 if min_effect.endswith("%") else amount
