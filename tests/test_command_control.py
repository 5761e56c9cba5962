"""A command study shows that it measures the edit, and not something else."""

import subprocess
import sys

import pytest
from scripted import Edits, night
from studies import log_rows, make_study, nightloop, nightloop_json, number_study, values, write

from loop.errors import BadInput

LOWER = {"metric": "n", "direction": "lower"}


def installed_study(folder, run="{python} -B bench.py", edit="src/pkg/*.py"):
    """As after `pip install -e .`, the Python of the command imports the user's checkout."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    write(next(folder.glob("venv/lib/*/site-packages")), {"pkg.pth": str(folder / "s/src")})
    command = {"run": run.format(python=folder / "venv/bin/python"), **LOWER}
    files = {
        "src/pkg/__init__.py": "N = 100",
        "extra.py": "N = 0",
        "bench.py": "import pkg, extra; print(f'METRIC n={pkg.N + extra.N}')",
    }
    return make_study(folder / "s", {"edit": edit, "attempts": 2, "command": command}, files)


def test_an_editable_install_is_refused_and_the_advice_works(tmp_path):
    study, coder = installed_study(tmp_path), Edits("src/pkg/__init__.py", "N = 1")
    control = nightloop_json(study, "doctor", status=2)[-1]
    assert (control["check"], control["status"]) == ("control", "fail")
    with pytest.raises(BadInput, match=r"either way it gives 100\..*PYTHONPATH=src"):
        night(study, coder)
    assert not coder.briefs
    program = (study / "program.md").read_text()
    write(study, {"program.md": program.replace("run: ", "run: PYTHONPATH=src ")})
    night(study, coder)
    assert values(study)[-1] == ("keep", 1)


@pytest.mark.parametrize(
    "settings",
    [{"edit": ["src/pkg/*.py", "extra.py"]}, {"run": "cat src/pkg/*; {python} -B bench.py"}],
    ids=["other files are measured", "it is read to no effect"],
)
def test_deleting_code_that_is_not_measured_is_not_kept(tmp_path, settings):
    study = installed_study(tmp_path, **settings)
    night(study, Edits("src/pkg/__init__.py", ""))
    row = log_rows(study)[1]
    assert row["verdict"] == "revert" and "does not measure what it changed" in row["reason"]


def test_noise_does_not_pass_for_an_effect_and_the_control_can_be_turned_off(tmp_path):
    command = {"run": f"echo >>{tmp_path}/runs; echo METRIC n=$(wc -l <{tmp_path}/runs)", **LOWER}
    with pytest.raises(BadInput, match="makes no difference"):
        night(number_study(tmp_path / "on", command=command), Edits("n.txt"))
    off = number_study(tmp_path / "off", command={**command, "control": False})
    assert night(off, Edits("n.txt")).stop_reason == "plateau"


def test_a_file_that_the_coder_has_yet_to_write_is_no_reason_to_refuse(tmp_path):
    settings = {"edit": "src/*", "attempts": 2, "command": {"run": "cat src/new.txt"}}
    study = make_study(tmp_path, settings, {"src/old.txt": "old"})
    assert night(study, Edits("src/new.txt", "new")).kept == 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [('echo "METRIC n=$(cat n.txt) ms"', "METRIC n=1 ms"), ("no-such-tool", "no-such-tool")],
)
def test_a_baseline_that_no_edit_could_mend_costs_no_turn(tmp_path, script, cause):
    study, coder = number_study(tmp_path, commit=False), Edits("n.txt", "2")
    write(study, {"measure.sh": script})
    with pytest.raises(BadInput, match=cause):
        night(study, coder)
    assert not coder.briefs and cause in nightloop(study, "log").stdout


@pytest.mark.parametrize("starter", ["run", "setup"])
def test_a_daemon_of_one_version_does_not_serve_the_next(tmp_path, starter):
    daemon = f"""
        import fcntl, os, shutil, time
        fcntl.flock(lock := open("{tmp_path}/lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.copy("n.txt", "{tmp_path}/served")
        ready, told = os.pipe()
        if os.fork() == 0:
            os.setsid(); os.write(told, b"."); time.sleep(300)
        os.read(ready, 1)
    """
    start, ask = f"{sys.executable} -IS daemon.py; ", f"echo METRIC n=$(cat {tmp_path}/served)"
    command = {"run": start + ask} if starter == "run" else {"setup": start + "true", "run": ask}
    settings = {"edit": "n.txt", "attempts": 1, "referee": "simple", "command": command | LOWER}
    study = make_study(tmp_path / "s", settings, {"n.txt": "100", "daemon.py": daemon})
    night(study, Edits("n.txt", "099"))
    assert values(study) == [("baseline", 100), ("keep", 99)]


def test_a_night_that_has_reached_its_limit_runs_no_control(tmp_path):
    command = {"run": f"echo >>{tmp_path}/runs; sh measure.sh", **LOWER}
    summary = night(number_study(tmp_path / "s", command=command), Edits("n.txt"), experiments=0)
    assert summary.attempts == len((tmp_path / "runs").read_text()) == 2
