"""A shell for a study's commands, which confines them if the study says so."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from loop.study.practice import practice_folder
from loop.study.program import Study
from loop.system import installed, reaper
from loop.system.confinement import STAND_IN_HOME
from loop.system.processes import Finished, Shell
from loop.tasks import confine

_REFUSED = re.compile(
    r"permission denied|not permitted|EACCES|EPERM|EAI_AGAIN|name resolution|not resolve|"
    rf"(couldn't|failed to|cannot) connect|{STAND_IN_HOME}",
    re.IGNORECASE,
)


class StudyShell:
    def __init__(self, study: Study, shell: Shell, base: Path, links: Mapping[str, Path]) -> None:
        """`base` is the user's folder, which holds the `links`."""
        command = study.settings.command
        assert command
        lines = f"{command.run} {command.setup} {command.guard}"
        programs = [*installed.named_in(lines), *(link / "bin" for link in links.values())]
        self._shell, self._confinement = shell, confine.of_edits(study, base, programs)
        self._env, self._withheld = study.env, list[str]()
        self._setups_scratch: dict[Path, TemporaryDirectory[str]] = {}  # by prepared folder
        if self._confinement:
            games = practice_folder() / "sandbox/games"  # for `nightloop play`
            self._confinement = self._confinement.reading(*links.values(), games)
            named = {*re.findall(r"\$\{?(\w+)", lines), *os.environ}
            self._withheld = sorted(study.saved_env().keys() - named)

    def run(self, command: str, folders: Sequence[Path], timeout: float, **env: str) -> Finished:
        """In the first of `folders`, which are all that a confined command may write."""
        if not self._confinement:
            return self._shell.run(command, folders[0], timeout, **env)
        with reaper.scratch() as scratch:
            return self._run_confined(command, folders, Path(scratch), timeout, env)

    def set_up(self, command: str, folder: Path, timeout: float, **env: str) -> Finished:
        """Its home lasts as long as `folder` does, since what it installs may point there."""
        if not self._confinement:
            return self._shell.run(command, folder, timeout, **env)
        for gone in [known for known in [*self._setups_scratch] if not known.exists()]:
            if scratch := self._setups_scratch.pop(gone, None):
                scratch.cleanup()
        scratch = self._setups_scratch[folder] = reaper.scratch()
        return self._run_confined(command, [folder], Path(scratch.name), timeout, env)

    def close(self) -> None:
        for scratch in self._setups_scratch.values():
            scratch.cleanup()

    def _run_confined(
        self,
        command: str,
        folders: Sequence[Path],
        scratch: Path,
        timeout: float,
        env: Mapping[str, str],
    ) -> Finished:
        assert self._confinement
        env = {**env, **self._confinement.stand_in_home(scratch, self._env)}
        setups = [Path(kept.name) for kept in map(self._setups_scratch.get, folders) if kept]
        confinement = self._confinement.reading(*setups).writing(*folders, scratch)
        shell = self._shell.confined(confinement, without=self._withheld)
        return shell.run(command, folders[0], timeout, **env)

    def hint(self, output: str) -> str | None:
        """For a failure that confinement may have caused."""
        for name in self._withheld:
            if re.search(rf"\b{re.escape(name)}\b", output):
                how = f"start it with `{name}=${name}`"
                return f"To give a confined command {name} from .env, {how}."
        if self._confinement and _REFUSED.search(output):
            return (
                "The command is confined. If it needs other files or any server, even its own, "
                "write `confine: {read: [PATH], write: [PATH], network: true}` in program.md."
            )
        return None
