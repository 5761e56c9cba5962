"""What attempts saw, kept in the state folder: for the brief, the report and `promote`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from loop.records import Entry, Evidence, Outcome, Record, Shot, Still
from loop.referee.catches import Catches
from loop.referee.game_bugs import GameBug, breaches, suspicions
from loop.referee.history import History
from loop.referee.score import by_cause
from loop.system.files import write_whole

_FRAMES_A_STATE = 30


class _Examples(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    format: int = 1
    outcomes: list[Outcome]


class Pictures:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save_evidence(self, key: str, outcomes: Sequence[Outcome]) -> None:
        examples = (o for group in by_cause(outcomes)[:6] for o in group[:3])
        self._save(
            key,
            [replace(o, evidence=replace(o.evidence, stills=())) for o in examples if o.evidence],
        )

    def save_survivors(self, key: str, entry: Entry) -> None:
        """What the screen showed under each mutant that the test passed on."""
        missed = {result.mutant.id for result in Catches(entry.mutants).missed}
        shown = {o.mutant: o for o in entry.mutated if o.mutant in missed and o.evidence}
        self._save(f"mutants-{key}", list(shown.values()))

    def load_survivors(self, key: str) -> dict[str, tuple[Shot, ...]]:
        """By the mutant's id."""
        return {
            o.mutant: o.evidence.shots for o in self.load_evidence(f"mutants-{key}") if o.evidence
        }

    def save_bugs(self, outcomes: Sequence[Outcome]) -> None:
        """As plain JPEG files, for a bug report. The first sight of each bug is the one kept."""
        for bug in (*breaches(outcomes), *suspicions(outcomes)):
            if (seen := bug.example.evidence) and not self.bug_frames(bug):
                shots = [shot.image for shot in seen.shots if shot.frame]
                frames = shots or [still.frame for still in seen.stills]
                for number, frame in enumerate(
                    frames[:2] if bug.example.breaches else frames[-2:], 1
                ):
                    write_whole(self._folder.with_name("bugs") / f"{bug.key}-{number}.jpg", frame)

    def bug_frames(self, bug: GameBug) -> list[Path]:
        return sorted(self._folder.with_name("bugs").glob(f"{bug.key}-*.jpg"))

    def save_films(self, key: str, outcomes: Sequence[Outcome]) -> None:
        """Of the longest pass, and of the commonest failure."""
        passes = sorted((o for o in outcomes if o.status == "pass"), key=lambda o: -o.path)
        failures = (group[0] for group in by_cause(outcomes) if group[0].status == "fail")
        films = []
        for outcome in (*passes[:1], *islice(failures, 1)):
            if seen := outcome.evidence:
                pages = tuple(shot for shot in seen.shots if not shot.frame)
                films.append(replace(outcome, evidence=Evidence(shots=pages, stills=seen.stills)))
        self._save(f"films-{key}", [o for o in films if o.evidence != Evidence()])

    def films_of(self, history: History, record: Record) -> Iterator[Outcome]:
        """Of one version, the latest first."""
        for certificate in reversed(history.certificates_of(record)):
            yield from self.load_films(f"certificate-{certificate.number:04}")
        yield from self.load_films(f"{record.number:04}")

    def load_films(self, key: str) -> list[Outcome]:
        return self.load_evidence(f"films-{key}")

    def save_answers(self, champion: int, outcomes: Sequence[Outcome]) -> None:
        """What a vision model called the frames of passes, with those of earlier certificates."""
        stills = self.load_answers(champion) + answers_in(outcomes)
        holder = Outcome(0, "pass", evidence=Evidence(stills=tuple(sample_by_answer(stills))))
        self._save(f"answers-{champion:04}", [holder] if stills else [])

    def load_answers(self, champion: int) -> list[Still]:
        return answers_in(self.load_evidence(f"answers-{champion:04}"))

    def _save(self, key: str, examples: list[Outcome]) -> None:
        file = self._file(key)
        self._folder.mkdir(exist_ok=True)
        if examples:
            write_whole(file, _Examples(outcomes=examples).model_dump_json().encode())
        else:
            file.unlink(missing_ok=True)  # of an entry that a kill kept from its commit

    def load_evidence(self, key: str) -> list[Outcome]:
        """Some failures of each cause. A clone has none, and the brief does without."""
        with suppress(FileNotFoundError, ValidationError):
            return _Examples.model_validate_json(self._file(key).read_bytes()).outcomes
        return []

    def _file(self, key: str) -> Path:
        return self._folder / f"{key}.json"


def answers_in(outcomes: Iterable[Outcome]) -> list[Still]:
    """From passes only, since a wrong answer may be why an attempt failed."""
    seen = (o.evidence for o in outcomes if o.evidence and o.status == "pass")
    return [still for evidence in seen for still in evidence.stills if still.answer]


def sample_by_answer(stills: Sequence[Still]) -> list[Still]:
    """Evenly spread, so that a rare state keeps all its frames."""
    groups: dict[str, list[Still]] = {}
    for still in stills:
        groups.setdefault(still.answer, []).append(still)
    return [
        group[index]
        for group in groups.values()
        for index in sorted({n * len(group) // _FRAMES_A_STATE for n in range(_FRAMES_A_STATE)})
    ]
