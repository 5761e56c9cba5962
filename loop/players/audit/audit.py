"""The whole audit: behaviour, deaths, source, and a model's review."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from loop.errors import EnvironmentFailure, LimitReached
from loop.players.audit.behaviour import BehaviourAudit
from loop.players.audit.checks import AuditCheck
from loop.players.audit.review import PlayerInput, SourceReview, review
from loop.players.audit.scan import Read, scan
from loop.players.audit.variations import VariationRunner
from loop.players.manifest import PlayableGame
from loop.players.model_player import ModelPlayer
from loop.players.results import Deaths
from loop.players.runtime import open_runtime
from loop.players.selection import ChosenPlayer
from loop.players.trace import FORMAT, Trace


@dataclass(frozen=True)
class Audit:
    checks: list[AuditCheck]
    reads: list[Read]
    deaths: Deaths
    inputs: tuple[PlayerInput, ...] = ()  # as a model labelled them
    usd: float = 0
    trouble: int = 0  # the exit status of what stopped the review

    @property
    def passed(self) -> bool:
        return all(check.verdict == "pass" for check in self.checks)

    def as_json(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            "passed": self.passed,
            "checks": [check.as_json() for check in self.checks],
            "reads": [asdict(read) for read in self.reads],
            **self.deaths.as_json(),
            "inputs": [each.model_dump() for each in self.inputs],
            "usd": self.usd,
        }


def audit(
    game: PlayableGame,
    build: str,
    chosen: ChosenPlayer,
    seeds: range,
    folder: Path,
    allowed: Collection[str] = (),
    reviewer: ModelPlayer | None = None,
    played: Callable[[Trace], None] = lambda _: None,
) -> Audit:
    scanned, ends = scan(chosen, allowed), []
    # No replay is made, and a game with no painter would be photographed for one.
    with open_runtime(replace(game, painter=game.painter or ";"), build) as runtime:
        first = VariationRunner(runtime, chosen, seeds[0])
        behaviour_audit = BehaviourAudit(first.hidden_things(), bool(chosen.bot), folder)
        for seed in seeds:
            runner = first if seed == first.seed else VariationRunner(runtime, chosen, seed)
            played(runner.plain)
            ends.append(runner.plain.notes.get("death"))
            behaviour_audit.examine(runner)
        view = first.view_at(first.plain.length // 2) if reviewer else None
    checks, deaths = [*behaviour_audit.checks(), scanned.check], Deaths.of(ends)
    if deaths.total:
        checks.append(AuditCheck("deaths", "fail" if deaths.is_unfair else "pass", str(deaths)))
    if not reviewer or not view:
        return Audit(checks, scanned.reads, deaths)
    try:
        opinion, trouble = review(reviewer, scanned, game.adapter, *view), 0
    except (EnvironmentFailure, LimitReached) as error:  # the other checks still stand
        opinion = SourceReview(AuditCheck("review", "unknown", str(error)))
        trouble = error.exit_status
    checks.append(opinion.check)
    return Audit(checks, scanned.reads, deaths, opinion.inputs, reviewer.spent, trouble)
