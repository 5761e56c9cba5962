"""A run's entries, and what follows from them: who is champion, and all that it has done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from loop.records import Certificate, Control, Entry, MutantResult, Outcome, Record, Role, Stop

WITHDRAWN = "It was granted, but"  # how the reason of such a certificate begins
_TOTALS = ("attempts", "seconds", "usd")


@dataclass(frozen=True)
class History:
    records: tuple[Record, ...] = ()
    certificates: tuple[Certificate, ...] = ()
    stops: tuple[Stop, ...] = ()
    altered: str = ""  # which files have changed since the champion was measured

    @property
    def entries(self) -> Sequence[Entry]:
        return (*self.records, *self.certificates)

    def with_entry(self, entry: Record | Certificate) -> "History":
        if isinstance(entry, Record):
            longer = History((*self.records, entry), self.certificates, self.stops)
        else:
            longer = History(self.records, (*self.certificates, entry), self.stops)
        # Carried on, so that a late experiment costs no more than an early one.
        totals = {name: getattr(self, name) + getattr(entry, name) for name in _TOTALS}
        vars(longer).update(totals)
        if isinstance(entry, Record) and entry.verdict not in ("baseline", "keep"):
            rivals = self.honest(self.champion, entry.rivals)
            vars(longer).update(
                champion=self.champion,
                champion_outcomes=self.champion_outcomes + [o for o in rivals if not o.role],
                champion_runs=self.champion_runs + [o for o in rivals if o.role != "afresh"],
            )
        return longer

    def with_altered_champion(self, files: str) -> "History":
        """Its certificates are withdrawn, and only a new baseline may follow."""
        words = f"{WITHDRAWN} {files} changed after it. It said: "
        certificates = (
            replace(c, granted=False, gain=None, reason=words + c.reason)
            if c.granted and c.champion == self.champion.number
            else c
            for c in self.certificates
        )
        return replace(self, certificates=tuple(certificates), altered=files)

    @property
    def stop(self) -> Stop | None:
        """The latest, unless the run has gone on since."""
        return next((stop for stop in self.stops[-1:] if stop.after == len(self.entries)), None)

    @property
    def played(self) -> list[Outcome]:
        return [outcome for entry in self.entries for outcome in entry.played]

    @property
    def experiment_count(self) -> int:
        return sum(record.verdict != "baseline" for record in self.records)

    @property
    def baseline(self) -> Record:
        """The latest: a changed judge starts a new one."""
        return next(r for r in reversed(self.records) if r.verdict == "baseline")

    @property
    def start(self) -> Record:
        """The first baseline whose score compares with the champion's."""
        baselines = [record for record in self.records if record.verdict == "baseline"]
        while len(baselines) > 1 and baselines[-2].task == baselines[-1].task:
            if baselines[-1].starts_over:
                break
            baselines.pop()
        return baselines[-1]

    @cached_property
    def champion(self) -> Record:
        return next(r for r in reversed(self.records) if r.verdict in ("baseline", "keep"))

    @property
    def champion_certificates(self) -> list[Certificate]:
        return self.certificates_of(self.champion)

    def certificates_of(self, record: Record) -> list[Certificate]:
        return [c for c in self.certificates if c.champion == record.number]

    @property
    def challengers(self) -> Sequence[Record]:
        return self.records[self.champion.number + 1 :]

    @cached_property
    def champion_outcomes(self) -> list[Outcome]:
        """The champion's attempts on new seeds, oldest first. They make its score."""
        return self.honest(self.champion, self.champion.fair_outcomes + self._since(("",)))

    @cached_property
    def champion_runs(self) -> list[Outcome]:
        """Every attempt of the champion, replays too."""
        return self.honest(self.champion, [*self.champion.outcomes, *self._since(("", "replay"))])

    def control(self, record: Record) -> Control:
        """A certificate can meet a path that the experiment did not, and so knows more."""
        later = self.certificates_of(record)
        return later[-1].control if later else record.control

    def mutants(self, record: Record) -> tuple[MutantResult, ...]:
        """The latest results of a version. A certificate's take the place of the search's."""
        entries = (record, *self.certificates_of(record))
        return next((entry.mutants for entry in reversed(entries) if entry.mutants), ())

    def known_mutants(self, task: str) -> list[MutantResult]:
        """All that any version has met on this task, so that doing less cannot raise a rate. Each
        has the champion's result, or `not_reached` where the champion has none."""
        records = [record for record in self.records if record.task == task]
        met = (result for record in records for result in self.mutants(record))
        known = {result.mutant.id: replace(result, status="not_reached") for result in met}
        if records and self.champion.task == task:
            known |= {result.mutant.id: result for result in self.mutants(self.champion)}
        return [result for result in known.values() if not result.fresh]

    def honest(self, record: Record, outcomes: Iterable[Outcome]) -> list[Outcome]:
        return self.control(record).honest(outcomes)

    def _since(self, roles: Sequence[Role]) -> list[Outcome]:
        groups = [(record.number, record.rivals) for record in self.challengers]
        groups += [(c.after, c.outcomes) for c in self.champion_certificates]
        groups.sort(key=lambda group: group[0])
        return [outcome for _, group in groups for outcome in group if outcome.role in roles]

    @property
    def plateau(self) -> int:
        return sum(r.verdict != "void" for r in self.challengers)

    @cached_property
    def attempts(self) -> int:
        return sum(entry.attempts for entry in self.entries)

    @cached_property
    def seconds(self) -> float:
        return sum(entry.seconds for entry in self.entries)

    @cached_property
    def usd(self) -> float:
        return sum(entry.usd for entry in self.entries)
