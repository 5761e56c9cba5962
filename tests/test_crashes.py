"""Kills, stops and a full disk, with real processes."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
from studies import (
    NIGHTLOOP,
    alive,
    command_line,
    game_test,
    git,
    make_study,
    nightloop,
    nightloop_json,
    number_study,
    page_study,
    scripted_coder,
    slow_after,
    start_nightloop,
    values,
    wait_until,
    write,
)

# `trip PHASE` kills the run the nth time that it is called for the phase named in $KILL_AT.
TRIP = """
    #!/bin/sh
    [ "$1" = "${KILL_AT% *}" ] || exit 1
    echo >>"$RECORDS/trips"
    [ $(wc -l <"$RECORDS/trips") = "${KILL_AT##* }" ] && kill -9 $(cat "$STATE/pid")
"""
# A git that dies with the run, and leaves its locks.
GIT = """
    #!/bin/sh
    for word; do case $word in symbolic-ref|checkout-index|hash-object|fast-import|update-ref)
        verb=$word; break;; esac; done
    if trip "before $verb"; then
        touch "$STATE/../../refs/heads/nightloop/s.lock"
        exit 1
    fi
    REAL "$@" || exit
    ! trip "after $verb"
"""
PHASES = [
    *("attempt 2", "before fast-import 1", "after update-ref 1"),  # of the baseline
    *("coder 1", "attempt 1", "guard 1", "before symbolic-ref 1", "after checkout-index 1"),
    *("before hash-object 1", "after fast-import 1", "before update-ref 1", "after update-ref 1"),
]


def test_a_kill_in_any_phase_loses_and_doubles_nothing(tmp_path, monkeypatch):
    records = tmp_path / "records"
    write(records, {"trip": TRIP, "git": GIT.replace("REAL", shutil.which("git"))})
    for script in records.iterdir():
        script.chmod(0o755)
    command = {
        # The check for shortcuts runs a script that gives no metric, and that is no attempt.
        "run": "sh measure.sh | grep METRIC && echo >>$RECORDS/attempts && trip attempt; true",
        "control": False,
        "guard": "! trip guard",
        "metric": "n",
        "direction": "higher",
    }
    coder = (
        "command:trip coder && exit; n=$(($(cat n.txt) + 1)); echo $n | tee -a n.new $RECORDS/asked"
    )
    coder += "; mv n.new n.txt"
    study = number_study(tmp_path / "study", command=command, coder=coder, goal={"value": 3})
    monkeypatch.setenv("PATH", f"{records}:{os.environ['PATH']}")
    monkeypatch.setenv("RECORDS", str(records))
    monkeypatch.setenv("STATE", str(study / ".git/nightloop/s"))
    # The last falls in the certificate, after the three attempts of experiment 2.
    for phase in (*PHASES, "attempt 8"):
        monkeypatch.setenv("KILL_AT", phase)
        (records / "trips").unlink(missing_ok=True)
        nightloop(study, "run", "--seed", 1, status=-signal.SIGKILL)
    monkeypatch.delenv("KILL_AT")
    before = len((records / "attempts").read_text())
    summary = nightloop_json(study, "run", "--seed", 1)

    assert values(study) == [("baseline", 1), ("keep", 2), ("keep", 3)]
    assert (records / "asked").read_text().split() == ["2", "3"]
    subjects = git(study, "log", "--format=%s", "main..nightloop/s").splitlines()
    assert [s.partition(":")[0] for s in subjects] == [
        *("certificate granted for 002", "keep 002", "keep 001", "baseline 000")
    ]
    assert summary["attempts"] == len((records / "attempts").read_text())
    stored = git(study, "show", "nightloop/s:experiments/s/certificates/0001.json")
    certificate = json.loads(stored)
    seeds = [outcome["seed"] for outcome in certificate["outcomes"]]
    assert len(set(seeds)) == len(seeds) == summary["attempts"] - before + 4 - certificate["paired"]
    git(study, "fsck", "--strict")
    assert git(study, "worktree", "list").count("\n") == 0


def hanging_study(tmp_path):
    """Its second edit hangs until `over` exists, and starts a daemon that leaves its group."""
    daemon = f"(setsid sh -c 'echo $$ >{tmp_path}/daemon; exec sleep 300' &)"
    hang = f"! grep -qx 3 n.txt || [ -e {tmp_path}/over ] || {{ {daemon}; exec env -i sleep 300; }}"
    command = {"run": f"{hang}; sh measure.sh", "metric": "n", "direction": "higher"}
    coder = scripted_coder(tmp_path / "coder", "echo 2 >n.txt", "echo 3 >n.txt")
    return number_study(tmp_path / "s", command=command, coder=coder, limits={"experiments": 2})


def started_by(run, tmp_path):
    daemon = wait_until(
        lambda: (tmp_path / "daemon").exists() and (tmp_path / "daemon").read_text()
    )
    return [psutil.Process(int(daemon)), *psutil.Process(run.pid).children(recursive=True)]


@pytest.mark.parametrize(
    "ending", slow_after(2, [signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
)
def test_a_stopped_run_leaves_nothing_behind_and_takes_up_its_edit(tmp_path, monkeypatch, ending):
    study, scratch = hanging_study(tmp_path), tmp_path / "tmp"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    # A shell starts a background job with Ctrl-C ignored, and children inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with start_nightloop(study, "run", "--json") as run:
        signal.signal(signal.SIGINT, before)
        try:
            processes = started_by(run, tmp_path)
            if ending == signal.SIGTERM:
                assert f"process {run.pid}." in nightloop(study, "run", status=2).stderr
        finally:
            run.send_signal(ending)
        said = run.communicate()[0]
    if ending == signal.SIGKILL:
        wait_until(lambda: not alive(processes), 10)
    else:
        assert (run.returncode, json.loads(said)["stop_reason"]) == (0, "interrupted")
    assert (alive(processes), list(scratch.iterdir())) == ([], [])
    assert git(study, "worktree", "list").count("\n") == 0
    (tmp_path / "over").touch()
    assert nightloop_json(study, "run")["kept"] == 2
    assert not (tmp_path / "coder/brief-3").exists()


def test_the_next_run_clears_up_after_one_whose_reaper_died_with_it(tmp_path):
    study = hanging_study(tmp_path)
    with start_nightloop(study, "run") as run:
        processes = started_by(run, tmp_path)
        (reaper,) = [p for p in processes if "reaper.py" in command_line(p)]
        reaper.kill()
        run.kill()
    (tmp_path / "over").touch()
    assert alive(processes[:1])
    assert nightloop_json(study, "run")["kept"] == 2
    assert not alive(processes[:1])
    for process in alive(processes):  # it cleared its environment, and so the mark
        process.kill()


def test_no_browser_or_server_outlives_a_killed_driver(tmp_path):
    page_study(tmp_path, game_test("while True: pass"))

    def family():
        children = psutil.Process(run.pid).children(recursive=True)
        return any("--type=renderer" in command_line(p) for p in alive(children)) and children

    with start_nightloop(tmp_path, "run") as run:
        processes = wait_until(family)
        assert any("http.server" in command_line(p) for p in alive(processes))
        for process in alive(processes):  # so that none can leave of its own accord
            if "reaper.py" not in command_line(process):
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
        run.kill()
    wait_until(lambda: not alive(processes), 10)


@pytest.mark.parametrize(
    ("run", "error"), [("sleep 300", "did not finish in 3 s"), ("yes", "printed more than 50 MB")]
)
def test_a_command_that_runs_away_is_ended(tmp_path, run, error):
    make_study(tmp_path, {"edit": "x", "command": {"run": run, "timeout": 3}}, {})
    assert error in nightloop(tmp_path, "check", "--attempts", 1, status=1).stdout


@pytest.mark.slow
def test_a_full_disk_stops_the_run_with_a_whole_notebook(tmp_path):
    disk, private = tmp_path / "disk", ["unshare", "--mount", "--map-root-user"]
    disk.mkdir()
    mount = f"mount -t tmpfs -o size=4m none {disk}"
    if not shutil.which("unshare") or subprocess.run([*private, *mount.split()]).returncode:
        pytest.skip("this machine cannot mount a small disk")
    # The disk fills during the second experiment: once under the notebook, once under attempts.
    fill = f"[ $(cat n.txt) = 3 ] && mkdir $FIRST && cat /dev/zero >{disk}/full; sh measure.sh"
    command = {"run": fill, "metric": "n", "direction": "higher"}
    coder = "command:echo $(($(cat n.txt) + 1)) >n.txt"
    number_study(tmp_path / "seed", command=command, coder=coder, limits={"experiments": 3})
    run = f"{' '.join(NIGHTLOOP)} run --json 2>>{tmp_path}/errors"
    script = f"""
        {mount}; mkdir {disk}/tmp; cp -r seed {disk}/one; cp -r seed two; cd {disk}/one
        export FIRST={tmp_path}/first
        {run} >{tmp_path}/one.json; echo $?; rm {disk}/full
        git fsck --strict --no-dangling && {run} >/dev/null; cp -r . {tmp_path}/one
        cd {tmp_path}/two; export FIRST={tmp_path}/second
        TMPDIR={disk}/tmp {run} >{tmp_path}/two.json; echo $?; rm {disk}/full; {run} >/dev/null
    """
    said = subprocess.check_output([*private, "sh", "-c", script], cwd=tmp_path, text=True)
    errors = (tmp_path / "errors").read_text()
    assert (said.split(), "Traceback" in errors, "is full" in errors) == (["3", "3"], False, True)
    for name in ("one", "two"):
        summary = json.loads((tmp_path / f"{name}.json").read_text())
        assert (summary["stop_reason"], summary["kept"]) == ("environment", 1)
        measured = [row for row in values(tmp_path / name) if row[0] != "void"]
        assert measured[:3] == [("baseline", 1), ("keep", 2), ("keep", 3)]


@pytest.mark.slow
def test_an_edit_that_takes_the_run_down_each_time_is_given_up(tmp_path):
    study = number_study(tmp_path, command={"run": ". ./n.txt"})
    write(study, {"n.txt": "false\n"})
    arguments = "run", "--coder", "command:echo 'kill -9 $PPID' >n.txt", "--experiments", 1
    said = [nightloop(study, *arguments, status=-signal.SIGKILL).stdout for _ in range(10)]
    assert "proposal.json" in said[2]
    nightloop(study, *arguments)
    assert "stopped each of the 10 times" in nightloop_json(study, "log")[1]["reason"]
