"""A pause of the machine is held against no edit, and a run keeps the machine awake."""

import os
import time

import psutil
import pytest
from scripted import records, statuses
from studies import alive, number_study, start_nightloop, wait_until, write


@pytest.mark.parametrize("paused", ["run", "guard"])
def test_a_pause_longer_than_the_timeout_loses_no_edit(tmp_path, paused):
    began = tmp_path / "began"
    waits = f"if grep -q 2 n.txt && mkdir {began}; then sleep 1; sleep 0.5; fi; "
    command = {"run": "sh measure.sh", "guard": "true", "metric": "n", "direction": "higher"}
    command |= {paused: waits + command[paused], "timeout": 3}
    study = number_study(tmp_path / "s", command=command)
    run = start_nightloop(study, "run", "--coder", "command:echo 2 >n.txt", "--experiments", 1)
    wait_until(began.exists)
    tree = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    for process in alive(tree):
        process.suspend()
    time.sleep(3.5)
    for process in alive(tree):
        process.resume()
    run.communicate()
    record = records(study)[1]
    assert record["verdict"] == "keep" and "fail" not in statuses(record)
    assert ("void" in statuses(record)) == (paused == "run")


def test_the_machine_is_kept_awake_until_the_run_ends_even_by_a_kill(tmp_path, monkeypatch):
    noted = tmp_path / "pid"
    for name in ("systemd-inhibit", "caffeinate"):
        write(tmp_path, {f"bin/{name}": f"#!/bin/sh\necho $$ >{noted}\nexec cat\n"})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    run = start_nightloop(number_study(tmp_path / "s"), "run", "--coder", "command:sleep 60")
    inhibitor = psutil.Process(int(wait_until(lambda: noted.exists() and noted.read_text())))
    assert alive([inhibitor])
    run.kill()
    run.communicate()
    wait_until(lambda: not alive([inhibitor]), 10)
