"""The doctor's check of `confine`: what it covers, and a try at the user's own files."""

import os
from contextlib import closing
from pathlib import Path

from loop.errors import NightloopError
from loop.preflight.diagnoses import Diagnosis, of_error
from loop.study.program import PROGRAM, Study
from loop.system.confinement import not_stopped, why_unavailable
from loop.system.processes import Shell
from loop.tasks import confine

_TRIES = '(: <"$FILE") && echo read; (: >>"$FILE") && echo write; true'


def check_confinement(study: Study) -> Diagnosis:
    try:
        confinement = confine.of_edits(study, study.folder)
    except NightloopError as error:
        return of_error("confine", error)
    if confinement is None:
        why = why_unavailable(network=False)
        how = f"This system cannot confine it: {why}" if why else "`confine: true` stops that"
        return Diagnosis(
            "confine", "ok", f"it is off, so edited code runs with all your rights. {how}"
        )
    with closing(Shell(os.environ, str)) as shell:
        file = str(study.folder / PROGRAM)
        tried = shell.confined(confinement).run(_TRIES, Path("/"), 60, FILE=file)
    if tried.status != 0:
        said = tried.stderr.strip().rpartition("\n")[2] or tried.overrun
        return Diagnosis("confine", "fail", f"it does not work here: {said}", "Remove it.", 3)
    if reached := " and ".join(tried.stdout.split()):
        fix = "Narrow `read` and `write` under confine."
        return Diagnosis("confine", "warn", f"edited code can {reached} your checkout", fix)
    return Diagnosis("confine", "ok", _coverage(study))


def _coverage(study: Study) -> str:
    confine, browser = study.settings.confine, study.settings.browser
    assert confine
    who = "the test and its browser" if browser else "run, setup and guard"
    reads = ", ".join(["their copy of the study", "programs", "libraries", *confine.read])
    writes = ", ".join(["their scratch folder", "/dev/shm", *confine.write])
    if confine.network:
        network = "The network is open"
    elif not browser:
        network = "The network is closed, loopback too"
    else:
        hosts = (
            "any host, unless allow_hosts is set" if browser.allow_hosts is None else "allow_hosts"
        )
        network = f"Only the browser has the network, and it reaches {hosts}"
    sentences = [
        f"{who} can read nothing but {reads}. They can write nothing but {writes}",
        network,
        "A coder command cannot write in the repository",
    ]
    if gaps := not_stopped():
        sentences.append(f"This kernel does not stop {', '.join(gaps)}")
    return ". ".join(sentences)
