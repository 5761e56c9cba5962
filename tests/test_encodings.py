"""Editable files that are not UTF-8."""

import subprocess

import pytest
from scripted import records
from studies import game_test, nightloop, nightloop_json, number_study, page_study

from loop.coders.model import _apply, _Edit
from loop.study.program import load_study
from loop.system.files import patch

RUN = {"run": "echo METRIC n=$(tail -1 n.txt)", "metric": "n", "direction": "lower"}


def test_a_latin_1_file_is_in_the_brief_and_its_patch_applies(tmp_path):
    study = number_study(tmp_path, commit=False, command=RUN)
    (study / "n.txt").write_bytes(b"# caf\xe9\n100\n")
    coder = r"command:printf '# caf\351\n101\n' >n.txt"
    nightloop(study, "run", "--coder", coder, "--experiments", 1)
    assert " # caf\ufffd\n-100\n+101" in nightloop_json(study, "show", 1)["patch"]
    given = nightloop_json(study, "brief")
    assert "# caf?\n100" in given["brief"]
    stored = ["git", "show", "nightloop/s:experiments/s/0001/change.patch"]
    attached = ["cat", f"{given['folder']}/.nightloop/brief/patches/1.patch"]
    (diff,) = {subprocess.check_output(command, cwd=study) for command in (stored, attached)}
    subprocess.run(["git", "apply"], input=diff, cwd=study, check=True)
    assert (study / "n.txt").read_bytes() == b"# caf\xe9\n101\n"


@pytest.mark.parametrize(
    ("encoding", "shown"), [("latin-1", "caf?"), ("utf-16", "café"), ("utf-8-sig", "café")]
)
def test_a_models_edit_keeps_the_files_encoding(tmp_path, encoding, shown):
    old, new = ({"n.txt": f"né\r\ncafé {n}\r\n".encode(encoding)} for n in (1, 2))
    edit = _Edit(path="n.txt", old=f"{shown} 1", new=f"{shown} 2")
    assert _apply([edit], old, load_study(number_study(tmp_path)).may_edit) == new
    assert "+caf" in patch(old, new)


def test_a_coders_latin_1_prompt_is_invalid(tmp_path):
    page_study(tmp_path, game_test("assert False"))
    coder = r"command:printf '## caf\351\n' >vision-prompt.md"
    nightloop(tmp_path, "run", "--coder", coder, "--experiments", 1)
    record = records(tmp_path)[1]
    assert record["verdict"] == "invalid" and "this is not UTF-8" in record["reason"]
