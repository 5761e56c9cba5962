"""What a night came to, in words. It follows from the notebook alone."""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import median

from loop.coders.outside import NAME as BY_HAND
from loop.records import Record, Wait
from loop.referee.catches import Catches, catch_notes
from loop.referee.certificate import GoalTarget
from loop.referee.game_bugs import breaches
from loop.referee.history import History
from loop.referee.score import Score
from loop.referee.wording import ONLY_STARTS, certificate_status, medians_in_words, plain
from loop.study.settings import Settings
from loop.system.text import counted, one_line, span

_UNMETERED = "command:", "python:", BY_HAND  # coders
_FLAWS = {"cannot fail": "cannot fail", "unproven": "not shown to fail"}


@dataclass(frozen=True)
class RunSummary:
    history: History
    settings: Settings
    is_running: bool = False
    task_has_changed: bool = False  # so `settings` are not those that the night had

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
        lines = self.verdict, self.ending, self.change, self.cost
        return [one_line(line, 600) for line in lines if line]

    @property
    def verdict(self) -> str:
        bugs = len(breaches(self.history.played))
        caveat = f" But a pass {ONLY_STARTS}." * self.shows_only_a_start
        return self.goal + caveat + f" The game has {counted(bugs, 'bug')}." * bool(bugs)

    @property
    def shows_only_a_start(self) -> bool:
        certificates = self.history.champion_certificates if self.history.records else ()
        return any(c.granted and ONLY_STARTS in c.reason for c in certificates)

    @property
    def goal(self) -> str:
        if (target := GoalTarget.of(self.settings)) is None:
            return f"No goal was set.{self.alteration}"
        score = replace(target, catch_rate=None)
        share = f"{(target.catch_rate or 0) * 100:g}% of planted bugs"
        if self.is_certified:
            catching = f", and the test catches at least {share}" if target.catch_rate else ""
            return f"Goal reached: {score} is certified{catching}."
        results = self.history.mutants(self.history.champion) if self.history.records else ()
        lack = f"{score if results else target} is not certified"
        if results and not target.catches_enough(results):
            lack = f"the test catches under {share}"
        return f"Goal not reached: {lack}.{self.alteration}"

    @property
    def alteration(self) -> str:
        files = self.history.altered
        return files and f" {files} changed after the champion was measured, so run again."

    @property
    def ending(self) -> str:
        """Empty for a certified goal, which is its own reason to stop."""
        history = self.history
        if self.is_certified:
            return ""
        if self.is_running:
            return "The night is still running."
        if history.stop:
            return f"Stopped: {history.stop.words.rstrip('.')}."
        for certificate in history.champion_certificates[-1:]:
            status, last = certificate_status(certificate), len(history.records) - 1
            if status == "granted":
                return "Stopped: the goal that the night had then was certified."
            if status == "withdrawn":
                return "Stopped: the goal was certified for the files as they were then."
            if status == "unfinished" and certificate.after == last:
                return "Stopped: the certificate was cut short, and can be carried on."
        if history.records and history.records[-1].coder == BY_HAND:
            return "The run goes one edit at a time, and waits for the next."
        return "The night is not running here, and did not record why it ended."

    @property
    def change(self) -> str:
        history, command = self.history, self.settings.command
        start, best = history.start, Score(history.champion_outcomes)
        before = Score(history.honest(start, start.fair_outcomes))
        count = history.experiment_count
        tally = f"{len(self.kept)} of {counted(count, 'edit')} kept" if count else "no edit tried"
        metric = command.metric if command and best.value is not None else None
        now = f"{best.value:.6g}" if metric else f"{best.passes} of {best.attempts}"
        what = f"The median of `{metric}`" if metric else "Passing attempts"
        if not any(record.number > start.number for record in self.kept):
            return f"{what} stayed at {now}, with {tally}."
        was = f"{before.passes} of {before.attempts}"
        if metric:
            was = "no value" if before.value is None else f"{before.value:.6g}"
        since = f" since the task changed at experiment {start.number}" if start.number else ""
        gain, paired = "", next((c.gain for c in history.champion_certificates if c.gain), None)
        if paired and paired.relative:
            now, was = (f"{median(side):.6g}" for side in zip(*paired.pairs, strict=True))
            gain = f" ({paired.median:.1%} better) in a rerun side by side"
        elif before.value and best.value is not None:
            gain = f" ({(best.value - before.value) / abs(before.value):+.1%})"
        elif self.settings.browser and not best.passes and best.stage != before.stage:
            gain = plain(f", though the test got on from “{before.stage}” to “{best.stage}”")
        return f"{what} went from {was} to {now}{gain}{since}, with {tally}."

    @property
    def cost(self) -> str:
        whole = self.history.stop or self.history
        lost = sum(wait.seconds for _, wait in self.waits)
        outages = f" ({span(lost)} of it in outages)" if lost else ""
        is_unknown = any(r.coder.startswith(_UNMETERED) for r in self.history.records[1:])
        unknown = " What the coder itself cost is not known." if is_unknown else ""
        attempts = counted(whole.attempts, "attempt")
        return f"It took {span(whole.seconds)}{outages}, {attempts} and ${whole.usd:.2f}.{unknown}"

    def score(self, record: Record) -> str:
        """Seeds that were replayed for failing would make a good version look bad."""
        fair = self.history.honest(record, record.fair_outcomes)
        if words := _FLAWS.get(self.history.control(record).flaw):
            return f"0/{len(fair or record.outcomes)} ({words})"
        if not (fair or record.outcomes):
            return "-"
        score = Score(fair or record.outcomes)
        words = plain(str(score)) if score.value is None else medians_in_words(str(score))
        return words if fair else f"{words} replayed"

    def outcome(self, record: Record) -> str:
        """What `score` says, and the catches, as a sentence."""
        score = Score(self.history.honest(record, record.fair_outcomes))
        if score.value is not None:
            return f"Its score when kept was {self.score(record)}."
        words = f"It passed {score.passes} of {counted(score.attempts, 'attempt')} when kept"
        if self.settings.browser and not score.passes:
            words += f", and got as far as “{plain(score.stage)}”"
        if not (catches := Catches(self.history.mutants(record))).results:
            return f"{words}."
        earlier = self.history.records[: record.number]
        last = next(r for r in reversed(earlier) if r.verdict in ("baseline", "keep"))
        before = Catches(self.history.mutants(last)).count
        more = f" That set has grown from {before}." * (0 < before < catches.count)
        return f"{words}, and caught {catches}.{more}"

    def notes(self) -> list[str]:
        """On how the night was run."""
        clocks = (
            f"From experiment {record.number} on: {plain(record.clocks_differ)}"
            for record in self.history.records
            if record.clocks_differ
        )
        return [one_line(note, 1000) for note in (*clocks, self.who_answered) if note]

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
