"""Other ways to run a simulated night, on the same site and the same proposals."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from nights import NightResult, Proposer, Site, Version, World, make_loop, summarise

from loop.errors import LimitReached
from loop.referee.score import Score

_TRAINING, _VALIDATION = 200, 30


def best_of_ten(world: World, night: int, limits: dict[str, int]) -> NightResult:
    """`referee: simple` with no certificate: 10/10 is called done."""
    site, proposer = Site(world, night), Proposer(world, night)
    loop = make_loop(site, Version(world.start), night, referee="simple", limits=limits)
    loop.ensure_baseline(proposer.name)
    with suppress(LimitReached):
        while (
            Score(loop.night.notebook.history.champion_outcomes).rate < 1
            and not loop.limit_reached()
        ):
            loop.experiment(proposer.propose(loop.context), proposer.name)
    done = Score(loop.night.notebook.history.champion_outcomes).rate == 1
    return summarise(loop, site, proposer, done)


class _Adapter:
    propose_new_texts = None

    def __init__(self, site: Site) -> None:
        self._site = site

    def evaluate(
        self, batch: Sequence[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> Any:
        version = Version.of(candidate["test"])
        scores = [float(self._site.passes(version, seed)) for seed in batch]
        return EvaluationBatch(scores, scores, scores if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        return {"test": [{"Feedback": f"scored {score}"} for score in eval_batch.scores]}


class _Quiet:
    def log(self, message: str) -> None: ...


def with_gepa(world: World, night: int, limits: dict[str, int]) -> NightResult:
    """GEPA at its defaults. A proposal counts as kept when it becomes GEPA's best candidate."""
    site, proposer = Site(world, night), Proposer(world, night)

    def model(prompt: Any) -> str:
        (parent,) = re.findall(r'\{"rate".*?\}', prompt)
        return f"```\n{proposer.edit(Version.of(parent)).text}\n```"

    adapter: Any = _Adapter(site)
    result: Any = optimize(
        seed_candidate={"test": Version(world.start).text},
        trainset=list(range(_TRAINING)),
        valset=list(range(_TRAINING, _TRAINING + _VALIDATION)),
        adapter=adapter,
        reflection_lm=model,
        max_metric_calls=limits.get("attempts"),
        stop_callbacks=lambda gepa_state: len(proposer.made) == limits.get("experiments"),
        logger=_Quiet(),
        seed=night,
    )
    scores = result.val_aggregate_scores
    kept = {
        Version.of(candidate["test"]).serial
        for index, candidate in enumerate(result.candidates)
        if index and scores[index] > max(scores[:index])
    }
    return NightResult(
        Version.of(result.best_candidate["test"]), proposer.made, kept, site.attempts, None
    )
