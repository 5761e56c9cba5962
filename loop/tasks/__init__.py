"""What is measured. The engine knows a task only through `Task` and its hooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

from loop.records import Control, Files, MutantResult, Outcome, PlantedFault, Request, Role
from loop.referee.history import History

# Both run the version within the night's budget: on seeds with faults, or fast or not.
RunWithFaults = Callable[[Sequence[tuple[int, PlantedFault]]], list[Outcome]]
Rerun = Callable[[Sequence[int], bool, Role], list[Outcome]]


class Confirmation:
    """Shows that a version's passes mean something. This one takes them as they are."""

    attempts = 0  # that it usually needs

    def confirm(
        self, known: Control, outcomes: Sequence[Outcome], run: RunWithFaults
    ) -> Iterator[Control]:
        """What is known after each step, so that an outage loses only the one under way."""
        return iter(())

    def confirmed(
        self, outcomes: Sequence[Outcome], known: Control, controls: Sequence[Outcome]
    ) -> list[Outcome]:
        """The outcomes as they go on record. `controls` are the attempts that `confirm` ran."""
        return list(outcomes)

    def baseline_needed(self, history: History) -> str | None:
        """The summary of a new baseline, if the champion's passes were never confirmed."""
        return None


class FastMode:
    """A quicker way to run attempts, used while it agrees with the real one. This is none."""

    seed_label = ""  # of the seeds that the two are compared on
    activity = ""  # comparing the two, in words
    baseline_summary = ""  # of the baseline that follows a mismatch

    def is_trusted(self, history: History, task_digest: str) -> bool:
        return False

    def mismatch(
        self, known: Sequence[Outcome], rerun: Rerun, seeds: Iterator[int], lost: bool
    ) -> str | None:
        """How the two ways differ for a version, which may have `lost` its experiment."""
        return None

    def champions_mismatch(self, past: History, rerun: Rerun, seeds: Iterator[int]) -> str | None:
        return None


class MutantRun(ABC):
    """One version against the bugs that its task can plant."""

    @abstractmethod
    def test(self, known: Sequence[MutantResult], trust: bool) -> list[MutantResult]:
        """With `trust`, one failure is enough for a mutant that `known` has as caught."""

    @abstractmethod
    def new(self, known: Sequence[MutantResult]) -> list[MutantResult]:
        """Untested ones that this version's healthy attempts show, beyond `known`."""

    @abstractmethod
    def fresh(self, seed: int) -> list[MutantResult]:
        """Untested variants, drawn by chance, that no coder has seen."""


class Task(ABC):
    confirmation = Confirmation()
    fast_mode = FastMode()
    pins_seeds = False  # a certificate looks for seeds that repeat each of its events
    has_mutants = False
    has_peeks = False  # one attempt can show a coder more than its verdict

    @abstractmethod
    def attempt(self, request: Request) -> Outcome:
        """Runs one version on one seed. It may be called from several threads at once."""

    @abstractmethod
    def describe(self) -> str:
        """How versions are measured, in Markdown, for the brief. It is the same all night."""

    def outage_reason(self) -> str | None:
        """Why an attempt would be void now. It first mends what it can."""
        return None

    def validate(self, files: Files, champion: Files) -> str | None:
        """Why this edit of the champion must not be run."""
        return None

    def check_start(self, files: Files, outcomes: Sequence[Outcome]) -> str | None:
        """A doubt about measuring this champion's edits. Raises BadInput if none could be."""
        return None

    def remark(self, files: Files, outcomes: Sequence[Outcome]) -> str | None:
        """A fault of this version that its score does not show."""
        return None

    def caveat(
        self,
        files: Files,
        controls: Sequence[Outcome],
        mutants: Sequence[MutantResult],
        tell: Callable[[str], None],
    ) -> str | None:
        """Why a certificate for this version shows less than it seems to."""
        return None

    def guard(self, files: Files) -> str | None:
        """Why this winner must not be kept."""
        return None

    def mutant_run(self, seeds: Sequence[int], run: RunWithFaults) -> MutantRun | None:
        """`seeds` are the likeliest first. None when the version passes on none of them."""
        return None

    def possible_events(self, files: Files) -> list[str]:
        """What an attempt may meet. A certificate says which of these it saw."""
        return []
