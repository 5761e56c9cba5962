"""Examines the champion, and looks for an edit that passes again and checks no less."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from loop.browser.site import Site, may_probe
from loop.coders import Coder
from loop.coders.brief import render
from loop.engine.candidate import make_candidate
from loop.engine.loop import Loop
from loop.engine.measurement import Measurement
from loop.engine.proposals import Proposals
from loop.records import Files, Outcome, Proposal, Record, Verdict, digest
from loop.referee.catches import Catches, described
from loop.referee.certificate import GoalTarget
from loop.referee.events import varied_seeds
from loop.referee.odds import as_few_hits
from loop.referee.score import Score
from loop.repair.bugs import has_failed, proof_of_a_bug
from loop.repair.certified import Certified, stills_of
from loop.repair.mender import Mender
from loop.repair.rules import objection_from_frames, objection_to_edit
from loop.system.files import changes_between
from loop.system.text import one_line

_REFUTED = 0.03  # the chance that a version which meets the goal does this badly
_FRESH_FOR_AN_EDIT = 2  # seeds. Its certificate has the rest
_MOST_MENDS = 12


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    files: Files
    edit: str = ""  # what these files change, in words
    proof: str | None = None  # that it is the game's bug


class BugShown(Exception):
    """The last of the search's `failures` has its proof."""


class RepairSearch:
    def __init__(self, loop: Loop, certified: Certified, target: GoalTarget, site: Site) -> None:
        self._loop, self._night, self._target, self._site = loop, loop.night, target, site
        self.certified = certified
        self.failures: list[Failure] = []
        self.outcomes: list[Outcome] = []  # of the version that was examined last
        self.is_repaired = False
        self._seeds = certified.seeds  # that an edit must pass on, the likeliest to fail first
        self._missing: set[str] = set()
        self._tried = {digest(certified.files)}

    def is_healthy(self) -> bool:
        night = self._night
        night.listener.doing("trying the champion")
        return not self._examine(self.certified.files, night.study.settings.attempts, "")

    def record_baseline(self) -> None:
        """The coder's brief shows these failures, and no old pass counts for an edit."""
        night, measurement = self._night, self._measurement(self.certified.files)
        measurement.control = night.history.control(night.history.champion)
        measurement.resume(self.outcomes)
        record = night.new_record(Proposal("Measure the champion on the changed game"), "")
        night.commit(record.as_baseline(f"{Score(self.outcomes)}.", ""), measurement)

    def mend(self, failure: Failure) -> None:
        """Depth first, since each change of the game hides those that come after it."""
        for mend in self._mender(failure).mends():
            if self.is_repaired or len(self._tried) > _MOST_MENDS:
                return
            if digest(mend.files) not in self._tried:
                self._tried.add(digest(mend.files))
                self._stop_at_a_limit()
                edit = "; ".join(filter(None, (failure.edit, mend.change)))
                changes = changes_between(self._night.notebook.champion, mend.files)
                proposal = Proposal(f"Repair: {edit}", f"In the game, {edit}.", changes)
                if further := self._try(proposal, "", edit):
                    self.mend(further)

    def ask(self, coder: Coder) -> str:
        """Until it repairs the test or has no new edit. Returns what kept it from one, if known."""
        context = self._loop.context
        task = f"{context.task}\n\n{render('repair')}"
        # No probe: it takes minutes, to map a game whose controls are known.
        context = replace(context, task=task, probed=lambda: None)
        proposals = Proposals(self._night, context, self._loop.certifier.reserve)
        earlier: list[Mapping[str, bytes | None]] = [{}]
        while not self.is_repaired:
            self._stop_at_a_limit()
            proposal, name = proposals.next(coder)
            if proposal.changes in earlier:
                return proposal.problem
            earlier.append(proposal.changes)
            if further := self._try(proposal, name, proposal.summary):
                self.mend(further)
        return ""

    @property
    def furthest_failure(self) -> Failure:
        """Of those that got equally far, the latest whose frames bear its edit out."""

        def rank(failure: Failure) -> tuple[bool, int, int, bool]:
            outcome = failure.outcome
            inputs = [mark.number for still in stills_of(outcome) for mark in still.marks]
            is_borne_out = not objection_from_frames(self.certified, failure.files, [outcome])
            steps = len(outcome.states) + max(inputs, default=0)
            return bool(failure.proof), outcome.rung, steps, is_borne_out

        return max(reversed(self.failures), key=rank)

    def _try(self, proposal: Proposal, coder: str, edit: str) -> Failure | None:
        """One experiment, and a certificate if it is kept. Returns the failure to go on from."""
        night = self._night
        candidate = make_candidate(proposal, night.study, night.notebook, night.task)
        record, files = night.new_record(proposal, coder), candidate.files
        measurement = self._measurement(files)

        def commit(verdict: Verdict, reason: str, tied: bool = False) -> None:
            ruled = replace(record, verdict=verdict, reason=reason, tied=tied)
            night.commit(ruled, measurement, candidate.patch)

        if problem := candidate.problem or objection_to_edit(self.certified, files, self._missing):
            commit("invalid", problem)
            return None
        night.listener.doing(f"experiment {record.number}: {record.summary}")
        if failure := self._examine(files, _FRESH_FOR_AN_EDIT, edit):
            measurement.resume([outcome for outcome in self.outcomes if has_failed(outcome)])
            # As a tie, a coder is told to make the edit again along with the next.
            commit("revert", one_line(f"It still fails: {failure.outcome.error}", 400), tied=True)
            return failure
        if objection := objection_from_frames(self.certified, files, self.outcomes):
            commit("invalid", objection)
            return None
        measurement.resume(self.outcomes)
        if loss := self._loss(measurement):
            commit("revert", loss)
            return None
        commit("keep", f"It passes again ({Score(self.outcomes)}), and keeps every check.")
        return self._certify(night.history.champion, edit)

    def _loss(self, measurement: Measurement) -> str | None:
        """What the champion noticed and this version does not: dead input, or a planted bug."""
        measurement.measure([])
        champions = Catches(self.certified.certificate.mutants)
        if measurement.control.flaw or not champions.results:
            return measurement.control.flaw_words or None
        self._night.listener.doing("planting the bugs that the champion met")
        seeds = [*(r.seed for r in champions.results if r.seed), *varied_seeds(self.outcomes)]
        if not (run := measurement.mutant_run(list(dict.fromkeys(seeds)))):
            return "It was not shown to catch what the champion did."
        measurement.mutants = run.test(champions.results, trust=True)
        lost = champions.gained_over(Catches(measurement.mutants))
        return f"It no longer catches: {described(lost)}." if lost else None

    def _certify(self, kept: Record, edit: str) -> Failure | None:
        """A night's certificate outweighs a rare failure, and leaves game bugs out of its count.
        Here either may be the very bug, so each is looked at."""
        certifier, night, files = self._loop.certifier, self._night, self._night.notebook.champion
        certifier.mutants = kept.mutants
        looked_at: set[int] = set()
        for certify in (certifier.certify_if_due, certifier.last_try):
            granted, certificates = certify(), night.history.certificates_of(kept)
            failed = {o.seed: o for c in certificates for o in c.outcomes if has_failed(o)}
            seeds = [seed for seed in failed if seed not in looked_at]
            looked_at.update(seeds)
            again = [o for o in self._measurement(files).replay(seeds) if has_failed(o)]
            self._stop_at_a_bug([*again, *failed.values()], files, edit)
            if again and self.certified.was_flawless:
                return self._failed(again[0], files, edit)
            if granted:
                self.is_repaired = True
                break
        return None

    def _examine(self, files: Files, fresh: int, edit: str) -> Failure | None:
        """On the real clock, as in CI. It goes on until the goal looks met, or is ruled out."""
        measurement, target = self._measurement(files), self._target
        seeds = chain(list(self._seeds), self._night.seeds("repair"))
        least, width = len(self._seeds) + fresh, self._night.scheduler.real_workers
        self.outcomes = outcomes = []
        batch = list(islice(seeds, min(width, least)))
        while True:
            latest = [replace(outcome, role="") for outcome in measurement.replay(batch)]
            outcomes += latest
            self._stop_at_a_bug(latest, files, edit)
            failed, score = [o for o in outcomes if has_failed(o)], Score(outcomes)
            # Two failures on seeds that have passed before are no chance.
            relapses = [o.seed for o in failed if o.seed in self._seeds] * self._seeds_must_pass
            is_refuted = as_few_hits(score.tally(), target.goal) <= _REFUTED
            is_met = score.attempts >= least and target.looks_met(score)
            is_overdue = not is_met and score.attempts > least + 2 * target.streak
            if relapses[1:] or is_refuted or is_overdue:
                return self._failed(failed[0], files, edit)
            tries = Counter(outcome.seed for outcome in outcomes)
            if not (batch := [seed for seed in relapses if tries[seed] == 1]):
                if is_met:
                    return None
                left = least - score.attempts
                batch = list(islice(seeds, min(width, left) if left > 0 else width))

    @property
    def _seeds_must_pass(self) -> bool:
        return self.certified.was_flawless or bool(self.certified.certificate.pinned)

    def _stop_at_a_bug(self, outcomes: Sequence[Outcome], files: Files, edit: str) -> None:
        for outcome in outcomes:
            if proof := proof_of_a_bug(outcome, self.certified, self._site):
                self.failures.append(Failure(outcome, files, edit, proof))
                raise BugShown

    def _failed(self, outcome: Outcome, files: Files, edit: str) -> Failure:
        self.failures.append(failure := Failure(outcome, files, edit))
        self._seeds = list(dict.fromkeys([outcome.seed, *self._seeds]))
        self._missing.update(filter(None, [self._mender(failure).missing_control]))
        return failure

    def _mender(self, failure: Failure) -> Mender:
        browser = self._night.study.settings.browser
        may_guess = bool(browser and may_probe(browser))
        return Mender(self.certified, failure.files, failure.outcome, may_guess)

    def _stop_at_a_limit(self) -> None:
        if limit := self._loop.limit_reached():
            raise limit

    def _measurement(self, files: Files) -> Measurement:
        night = self._night
        return Measurement(night.task, night.scheduler, files, night.budget.allowance())
