"""What `promote` is about to write, once the exports have been measured."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from loop.kit.promoted.film import HEALTHY
from loop.notebook.reading import StoredRun
from loop.promote.export import REQUIREMENTS, workflow_name
from loop.promote.places import Changes, Place
from loop.promote.values import Promotion, commit_message
from loop.study.text_file import shown_path
from loop.system.text import counted


@dataclass(frozen=True)
class PromotionPlan:
    place: Place
    changes: Changes
    runs: Sequence[StoredRun]  # whose tests it writes
    subject: str
    about: Sequence[str]  # for the commit too
    next_steps: Sequence[str]
    certified: bool
    left_out: Sequence[str] = ()  # studies

    def __add__(self, other: "PromotionPlan") -> "PromotionPlan":
        """For two folders of one repository."""
        return replace(
            self,
            changes={**self.changes, **other.changes},
            runs=self.runs or other.runs,
            about=[*dict.fromkeys([*self.about, *other.about])],
            certified=self.certified and other.certified,
            left_out=[*self.left_out, *other.left_out],
        )

    def carried_out(self) -> Promotion:
        place, folder = self.place, shown_path(self.place.folder)
        if self.left_out and not self.runs:
            notes = [*self.about, "Nothing was written."]
            return Promotion(False, False, notes, left_out=self.left_out)
        commit = place.put(self.changes, (), commit_message(self.runs, self.subject, self.about))
        where = f"one commit on {place.branch}, in {folder}" if commit else folder
        wrote = f"Wrote {counted(len(self.changes), 'file')} to {where}."
        notes = [*self.about, wrote if self.changes else f"{folder} is up to date."]
        notes += [f"Left out: {', '.join(self.left_out)}."] if self.left_out else []
        files = [place.root / path for path in self.changes]
        is_whole = not self.left_out
        notes += self.next_steps
        return Promotion(is_whole, is_whole and self.certified, notes, files, commit, self.left_out)


def next_steps(
    place: Place, runs: Sequence[StoredRun], secrets: Sequence[str], nightly: bool = False
) -> list[str]:
    folder, needed = shown_path(place.folder), ", ".join(dict.fromkeys(secrets))
    install = shlex.join(["pip", "install", "-r", str(folder / REQUIREMENTS)])
    test = ("NIGHTLOOP_NIGHTLY=1 " if nightly else "") + shlex.join(["pytest", str(folder)])
    lines = [
        f"The workflow is {shown_path(place.root / place.path(workflow_name(place)))}."
        + (f" Give the repository its secrets: {needed}." if needed else ""),
        f"Run it with: {install} && {test}",
    ]
    if needed:
        lines.append(f"Look through {HEALTHY}/ before you push: its pictures mask no secret.")
    browsers = (run.study.settings.browser for run in runs)
    if any(browser and (browser.serve or "").startswith("nightloop ") for browser in browsers):
        lines.append(
            "`serve` calls Nightloop. Where that is not installed, give pytest --base-url."
        )
    return lines
