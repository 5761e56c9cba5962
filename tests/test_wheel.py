"""The wheel, unpacked away from the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest
from studies import ROOT, number_study


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def nightloop_from(unpacked, folder, *args, status=0):
    script = "import loop.cli; print(loop.__file__); loop.cli.main()"
    ran = subprocess.run(
        [sys.executable, "-c", script, *args],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(unpacked)},
        capture_output=True,
        text=True,
    )
    assert ran.stdout.startswith(str(unpacked)) and ran.returncode == status, ran.stderr
    return ran.stdout


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    visible = (path.relative_to(folder) for path in paths if "__pycache__" not in path.parts)
    return {path for path in visible if not any(part.startswith(".") for part in path.parts)}


def test_the_wheel_holds_the_whole_package_and_the_practice_study(unpacked):
    practice = unpacked / "nightloop_practice"
    assert files_in(unpacked / "loop") == files_in(ROOT / "loop")
    assert files_in(practice / "sandbox") == files_in(ROOT / "sandbox")
    for name in ("program.md", "vision-prompt.md"):
        assert (practice / name).read_bytes() == (ROOT / name).read_bytes()
    assert (unpacked / "loop/py.typed").exists()


def test_the_wheel_runs_a_night_and_writes_its_report(unpacked, tmp_path):
    study = number_study(tmp_path, coder="command:echo 5 >n.txt; echo Go up")
    assert "Go up" in nightloop_from(unpacked, study, "run", "--experiments", "1")
    nightloop_from(unpacked, study, "report", "--out", "night.html")
    assert "Go up" in (study / "night.html").read_text()


@pytest.mark.slow
def test_the_wheel_runs_the_demo(unpacked, tmp_path):
    said = nightloop_from(unpacked, tmp_path, "demo", "--experiments", "0", status=1)
    assert "0/10 (first page)" in said
