"""What a night came to, in words. It follows from the notebook alone."""

from collections import Counter
from dataclasses import dataclass

from loop.records import Certificate, Record, Wait
from loop.referee.catches import Catches, catch_notes
from loop.referee.certificate import GoalTarget
from loop.referee.events import events_in_words
from loop.referee.game_bugs import breaches
from loop.referee.history import WITHDRAWN, History
from loop.referee.score import Score
from loop.study.settings import Settings
from loop.system.text import counted, one_line, span
from loop.tasks.command.shortcuts import FLAG

_UNMETERED = "command:", "python:", "outside"  # coders
_FLAWS = {"cannot fail": "cannot fail", "unproven": "not shown to fail"}


@dataclass(frozen=True)
class RunSummary:
    history: History
    settings: Settings

    @property
    def is_certified(self) -> bool:
        target = GoalTarget.of(self.settings)
        return bool(target and self.history.records and target.is_certified(self.history))

    @property
    def kept(self) -> list[Record]:
        return [record for record in self.history.records if record.verdict == "keep"]

    @property
    def stop_reason(self) -> str | None:
        stop = self.history.stop
        return "goal" if self.is_certified else stop.reason if stop else None

    @property
    def waits(self) -> list[tuple[str, Wait]]:
        """Each with the time of the commit that tells of it."""
        stop = self.history.stop
        entries = sorted(self.history.entries, key=lambda entry: entry.finished)
        found = [(entry.finished, wait) for entry in entries for wait in entry.waits]
        return found + ([(stop.finished, wait) for wait in stop.waits] if stop else [])

    def answer(self) -> list[str]:
        lines = *self.bug_lines(), self.goal, self.ending, self.change, self.cost
        return [one_line(line, 600) for line in lines]

    @property
    def goal(self) -> str:
        if (target := GoalTarget.of(self.settings)) is None:
            return f"No goal was set.{self.alteration}"
        if self.is_certified:
            return f"Goal reached: {target} is certified."
        caught = self.history.mutants(self.history.champion) if self.history.records else ()
        is_short = caught and not target.catches_enough(caught)
        short = f" The test catches {Catches(caught)}." if is_short else ""
        return f"Goal not reached: {target} is not certified.{short}{self.alteration}"

    @property
    def alteration(self) -> str:
        files = self.history.altered
        return files and f" {files} changed after the champion was measured, so run again."

    @property
    def ending(self) -> str:
        if self.is_certified:
            return "Stopped: the goal is certified."
        if stop := self.history.stop:
            return f"Stopped: {stop.words.rstrip('.')}."
        if any(c.reason.startswith(WITHDRAWN) for c in self.history.champion_certificates):
            return "Stopped: the goal was certified for the files as they were then."
        return "No stop is on record: the run is under way, was killed, or goes by `nightloop try`."

    @property
    def change(self) -> str:
        history = self.history
        start, best = history.start, Score(history.champion_outcomes)
        tally = f"{len(self.kept)} of {counted(history.experiment_count, 'experiment')} kept"
        if not any(record.number > start.number for record in self.kept):
            return f"Unchanged at {best}, with {tally}."
        since = f" since the task changed at experiment {start.number}" if start.number else ""
        before = Score(history.honest(start, start.fair_outcomes))
        gain, paired = "", next((c.gain for c in history.champion_certificates if c.gain), None)
        if paired and paired.relative:
            gain = f", a gain of {paired.median:.1%} in fresh pairs"
        elif before.value and best.value is not None:
            gain = f", {(best.value - before.value) / abs(before.value):+.1%}"
        return f"From {self.score(start)} to {best}{gain}{since}, with {tally}."

    @property
    def cost(self) -> str:
        whole = self.history.stop or self.history
        lost = sum(wait.seconds for _, wait in self.waits)
        outages = f" ({span(lost)} of it in outages)" if lost else ""
        is_unknown = any(r.coder.startswith(_UNMETERED) for r in self.history.records[1:])
        unknown = ", without the coder's own spend" if is_unknown else ""
        attempts = counted(whole.attempts, "attempt")
        return f"It took {span(whole.seconds)}{outages}, {attempts} and ${whole.usd:.2f}{unknown}."

    def score(self, record: Record) -> str:
        """Seeds that were replayed for failing would make a good version look bad."""
        fair = self.history.honest(record, record.fair_outcomes)
        if words := _FLAWS.get(self.history.control(record).flaw):
            return f"0/{len(fair or record.outcomes)} ({words})"
        if fair:
            return str(Score(fair))
        return f"{Score(record.outcomes)} replayed" if record.outcomes else "-"

    def champion_notes(self) -> list[str]:
        history = self.history
        notes = [history.control(history.champion).words, history.champion.remark]
        if self.settings.command and (cause := Score(history.champion_outcomes).cause):
            notes.append(f"No attempt of the champion passed: {one_line(cause, 300)}")
        flagged = (r for r in self.kept if r.remark.startswith(FLAG) and r is not history.champion)
        notes += [f"Experiment {record.number}: {record.remark}" for record in flagged]
        for certificate in history.champion_certificates[-1:]:
            notes += [certificate_line(certificate), events_in_words(certificate.seen)]
        return list(filter(None, [*notes, self.who_answered]))

    @property
    def who_answered(self) -> str:
        by = Counter[str]()
        for outcome in (o for entry in self.history.entries for o in entry.all_outcomes):
            by.update(outcome.answered)
        return (
            f"Of {counted(by.total(), 'question')} to vision, the model answered {by['model']}, "
            f"the reader that it taught {by['reader']} and the cache {by['cache']}."
        ) * bool(by)

    def catch_lines(self) -> list[str]:
        notes = catch_notes(self.history.mutants(self.history.champion))
        return [f"{label}: {text}" for label, text in notes]

    def bug_lines(self) -> list[str]:
        return [one_line(f"Game bug: {bug}", 600) for bug in breaches(self.history.played)]


def certificate_line(certificate: Certificate) -> str:
    is_withdrawn = certificate.reason.startswith(WITHDRAWN)
    word = "granted" if certificate.granted else "withdrawn" if is_withdrawn else "refused"
    return f"Certificate {word}: {certificate.reason}"
