"""`referee: simple`: a fixed number of attempts a version, and the higher score wins."""

from dataclasses import dataclass

from loop.referee.comparison import Comparison, Ruling
from loop.referee.score import Score
from loop.referee.trim import Trim
from loop.study.settings import Command

_RELIABLY = 0.5  # a lead on the ladder that a stray slow attempt cannot produce


@dataclass(frozen=True)
class SimpleReferee:
    least_attempts: int
    command: Command | None = None

    def width(self, workers: int) -> int:
        return workers

    def review(self, comparison: Comparison) -> str:
        return ""

    def decide(self, comparison: Comparison, trim: Trim) -> Ruling:
        if refusal := trim.refusal(comparison):
            return refusal
        # Without the seed that broke a certificate, any lucky edit would beat the lowered score.
        broke = [
            outcome.seed
            for certificate in comparison.history.champion_certificates
            for outcome in certificate.outcomes
            if outcome.status == "fail"
        ][: self.least_attempts // 3]
        seeds = [*broke, *comparison.new_seeds(self.least_attempts - len(broke))]
        return self.compare(Score(comparison.run_candidate(seeds)), comparison.champion, trim)

    def afresh(self, comparison: Comparison) -> int:
        return 0

    def compare(self, candidate: Score, champion: Score, trim: Trim) -> Ruling:
        scores = f"{candidate}; the champion had {champion}"
        if candidate.rate != champion.rate:
            better = candidate.rate > champion.rate
            return Ruling(better, f"{'More' if better else 'Fewer'} passes: {scores}.")
        if self.command and candidate.value is not None and champion.value is not None:
            if self.command.gain(candidate.value, champion.value) < 0:
                return Ruling(False, f"A worse {self.command.metric}: {scores}.")
            if trim.forfeits_metric(self.command):
                return trim.forfeit(Ruling(False, f"No more passes: {scores}."))
            if self.command.is_better(candidate.value, champion.value):
                return Ruling(True, f"A better {self.command.metric}: {scores}.")
        lead = candidate.lead_on_ladder(champion)
        if abs(lead) >= _RELIABLY:
            return Ruling(lead > 0, f"Got {'further' if lead > 0 else 'less far'}: {scores}.")
        return Ruling(False, f"A tie: {scores}.", tied=True)
