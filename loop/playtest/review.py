"""The nightly rung: the gate's visits, and a vision model's verdict on each."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from loop.errors import BadInput, EnvironmentFailure
from loop.models import Ledger, Model, open_model, resolve
from loop.models.providers import SERVICES
from loop.playtest.coverage import not_covered
from loop.playtest.findings import Finding, Suggestion, findings_of, try_out
from loop.playtest.gate import GateOptions, in_order, shoot_all
from loop.playtest.oracle import ORACLE, LibraryGame
from loop.playtest.results import Results, visit_json
from loop.playtest.reviewer import Judgement, Reviewer
from loop.playtest.values import VisitResult
from loop.playtest.visitor import LibraryVisitor, open_visitor
from loop.study.mistakes import reason
from loop.study.settings import Backend
from loop.system.text import counted, now

_CALLS_AT_ONCE = 4
_STOPPED = Judgement("not judged", "the review was stopped")


@dataclass
class Review:
    options: GateOptions
    model: Model
    results: Results
    shots: list[VisitResult] = field(default_factory=list)
    judgements: dict[str, Judgement] = field(default_factory=dict)  # by a target's stem
    suggestions: dict[str, Suggestion] = field(default_factory=dict)
    is_complete: bool = False

    @property
    def findings(self) -> list[Finding]:
        return findings_of(self.shots, self.judgements, self.suggestions)

    @property
    def passed(self) -> list[str]:
        """The games that passed the checks and the model in every mode."""
        others = {shot.target.game.name for shot in self.shots if not self._passes(shot)}
        names = dict.fromkeys(shot.target.game.name for shot in self.shots)
        return [name for name in names if name not in others]

    @property
    def not_judged(self) -> list[VisitResult]:
        return [shot for shot in self.shots if self.judgement(shot).verdict == "not judged"]

    def judgement(self, shot: VisitResult) -> Judgement:
        return self.judgements.get(shot.target.stem, _STOPPED)

    def run(self, games: tuple[LibraryGame, ...]) -> None:
        with open_visitor(self.options.oracle, self.options.env, self.options.workers) as visitor:
            try:
                self._judge(visitor, games)
                self._try_suggestions(visitor)
                self.is_complete = True
            finally:
                self.write()

    def write(self, **more: Any) -> dict[str, Any]:
        visits = [
            visit_json(shot) | {"verdict": judged.verdict, "seen": judged.words}
            for shot in self.shots
            for judged in [self.judgement(shot)]
        ]
        return self.results.write(
            {
                "complete": self.is_complete,
                "model": self.model.name,
                "usd": round(self.model.spent, 6),
                "findings": [asdict(finding) for finding in self.findings],
                "passed": self.passed,
                "not_judged": [
                    {"game": visit["game"], "mode": visit["mode"], "why": visit["seen"]}
                    for visit in visits
                    if visit["verdict"] == "not judged"
                ],
                "issues": [],
                "visits": visits,
                "not_covered": self._not_covered(),
                **more,
            }
        )

    def _judge(self, visitor: LibraryVisitor, games: tuple[LibraryGame, ...]) -> None:
        reviewer, targets = Reviewer(self.model, self.options.oracle.prose), visitor.targets(games)

        def judge(shot: VisitResult) -> None:
            judged = reviewer.judge(shot)
            judged = replace(judged, words=visitor.privacy.scrub(judged.words))
            self.judgements[shot.target.stem] = judged
            count = f"{len(self.judgements)} of {len(targets)}"
            self.options.say(f"model on {shot.target}: {judged.verdict} ({count})")

        calls: list[Future[None]] = []
        threads = ThreadPoolExecutor(_CALLS_AT_ONCE)
        try:
            for shot in shoot_all(visitor, targets, self.results, self.options.say):
                self.shots = in_order([*self.shots, shot], targets)
                calls.append(threads.submit(judge, shot))
            for call in calls:
                call.result()
        finally:
            self.model.close()
            threads.shutdown(cancel_futures=True)

    def _try_suggestions(self, visitor: LibraryVisitor) -> None:
        passing = [shot.target for shot in self.shots if self._passes(shot)]
        tried = set()
        for shot in self.shots:
            idea, target = self.judgement(shot).condition, shot.target
            if idea and (target.game.name, idea) not in tried:
                self.options.say(f"trying the model's condition for {target}")
                if suggestion := try_out(idea, target, passing, visitor):
                    self.suggestions[target.stem] = suggestion
                    tried.add((target.game.name, idea))
                else:
                    self.options.say(
                        "it does not tell this game from a working one, so it is not suggested"
                    )

    def _passes(self, shot: VisitResult) -> bool:
        return not shot.failures and self.judgement(shot).verdict == "pass"

    def _not_covered(self) -> list[str]:
        oracle, gaps = self.options.oracle, []
        if self.not_judged:
            gaps.append(f"the prose, for {counted(len(self.not_judged), 'visit')} not judged")
        if not oracle.prose:
            gaps.append(f"your own idea of working: {ORACLE} has no prose, so the default was used")
        return gaps + not_covered(oracle, self.shots, by_model=True)


def chosen_vision(vision: Backend, flag: str | None) -> Backend:
    """Another model of the same provider still goes through the oracle's gateway."""
    if flag is None:
        return vision
    provider, _, model = flag.partition(":")
    if provider == vision.provider:
        return vision.model_copy(update={"model": model or vision.model})
    try:
        other = Backend.model_validate(flag)
    except ValidationError as error:
        raise BadInput(f"--vision {flag}: {reason(error.errors()[0])}") from None
    if not (other.is_model or other.provider == "auto"):
        raise BadInput(f"--vision {flag}: a review needs anthropic, gemini or openai:MODEL")
    return other


def open_reviewing_model(
    options: GateOptions, vision: Backend, usd: float | None
) -> closing[Model]:
    """Checks the key before any game is visited. A day's reviews share one budget."""
    settled = resolve(vision, "vision", options.env)
    if not settled.is_model:
        raise EnvironmentFailure(
            "a review needs a model. Set ANTHROPIC_API_KEY, or run `nightloop playtest gate`"
        )
    if not vision.model:  # judging prose takes more than naming a state does
        settled = settled.model_copy(update={"model": SERVICES[settled.provider].models["coder"]})
    ledger = Ledger(options.folder("review") / "ledger" / f"{now()[:10]}.jsonl", usd)
    model = open_model(settled, "vision", ledger, options.env, options.say)
    if model.caveat:
        options.say(model.caveat)
    return closing(model)
