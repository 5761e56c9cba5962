"""Measures how much better a certified champion's metric is than the baseline's."""

from contextlib import suppress
from dataclasses import replace

from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Certificate
from loop.referee.comparison import Comparison
from loop.referee.metric import Pair, gain_of, in_words, is_exact, repeats_exactly
from loop.referee.score import Score, seed_stream

_PAIRS = 12
_NO_BASELINE = "No gain is given: git does not have the baseline's files, as in a shallow clone."
_NO_GAIN = "Too few pairs with the baseline were completed to give the gain."


def pairs_for_gain(night: Night) -> int:
    settings, history = night.study.settings, night.history
    command = settings.command
    if not (command and command.metric) or history.champion.version == history.start.version:
        return 0
    scores = Score(history.champion_outcomes), Score(history.start.outcomes)
    return 2 if all(map(is_exact, scores)) else max(_PAIRS, settings.attempts)


def with_gain(night: Night, certificate: Certificate) -> Certificate:
    command, notebook, wanted = night.study.settings.command, night.notebook, pairs_for_gain(night)
    if not (wanted and command and command.metric):
        return certificate
    if (baseline := notebook.version(night.history.start)) is None:
        return replace(certificate, reason=f"{certificate.reason} {_NO_BASELINE}")
    night.listener.doing(f"its gain over the baseline, in {wanted} pairs")
    room = night.budget.allowance()
    measurement = Measurement(
        night.task, night.scheduler, notebook.champion, room, champion=baseline
    )
    seeds = seed_stream(night.seed, f"gain {certificate.number}")
    comparison = Comparison(night.history, measurement, seeds)
    pairs: list[Pair] = []
    with suppress(EnvironmentFailure, LimitReached):
        while len(pairs) < wanted or (len(pairs) < _PAIRS and not repeats_exactly(pairs)):
            count = max(1, min(night.scheduler.pairs, wanted - len(pairs)))
            pairs += comparison.run_timed_pairs(comparison.new_seeds(count))
    gain = gain_of(pairs, command, wanted == 2 and repeats_exactly(pairs))
    words = in_words(gain, command.metric, len(pairs)) if gain else _NO_GAIN
    paired = len(measurement.outcomes) + len(measurement.rivals)
    return replace(certificate, gain=gain, paired=paired, reason=f"{certificate.reason} {words}")
