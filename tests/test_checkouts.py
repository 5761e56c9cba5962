"""A run measures what a command finds in the user's checkout, however git keeps it."""

import shutil

import pytest
from checkouts import (
    add_submodule,
    champions_value,
    clone,
    command,
    command_json,
    commit,
    run,
    scramble,
    users_bytes,
)
from scripted import Edits, certificates, night
from studies import git, make_study, number_study, values, write

from loop.api import BadInput, EnvironmentFailure


def adding_study(folder, *paths, **settings):
    """The metric is the sum of n.txt and these files."""
    study = number_study(folder, commit=False, **settings)
    terms = "".join(f" + $(cat {path})" for path in paths)
    write(study, {"measure.sh": f"echo METRIC n=$(($(cat n.txt){terms}))\n"})
    return study


def in_a_repository(study):
    (study / ".git").rename(study.parent / ".git")
    return study


def use_lfs(repository, pattern):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    git(repository, "lfs", "install", "--local")
    git(repository, "lfs", "track", pattern)


@pytest.mark.parametrize("use_filter", [scramble, use_lfs])
def test_filtered_files_are_measured_and_promoted_by_their_contents(tmp_path, use_filter):
    study = adding_study(tmp_path / "s", "data.txt", goal={"value": 103})
    use_filter(study, "*.txt")
    commit(study, {"data.txt": "100\n"})
    before = users_bytes(study)
    run(study, 2)
    assert run(study, 3)[0].certified
    assert values(study) == [("baseline", 101), ("keep", 102), ("keep", 103)]
    assert certificates(study)[-1]["gain"]["median"] == pytest.approx(2 / 101)
    assert champions_value(study) == 103
    command("promote", study, "--to", tmp_path / "out")
    assert (tmp_path / "out/n.txt").read_text() == "3\n"
    assert users_bytes(study) == before
    command("promote", study, "--branch", "won")
    git(study, "switch", "-q", "won")
    assert (study / "n.txt").read_text() == "3\n" != git(study, "show", "won:n.txt") + "\n"


def test_a_clone_that_lacks_the_filter_is_refused(tmp_path):
    study = adding_study(tmp_path / "s", "data.txt")
    scramble(study, "data.txt")
    commit(study, {"data.txt": "100\n"})
    run(study, 2)
    with pytest.raises(EnvironmentFailure, match=r"filter does not give back data\.txt"):
        run(clone(study, tmp_path / "clone"), 3)


def test_lfs_files_that_were_never_fetched_are_pointed_out(tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4\n"
    commit(study := number_study(tmp_path), {".gitattributes": "k filter=lfs\n", "k": pointer})
    assert "attempts get Git LFS pointers in place of k" in run(study)[1]


@pytest.mark.parametrize("setting", ["core.autocrlf=true", "core.eol=crlf"])
def test_line_endings_invent_no_gain(tmp_path, setting):
    size = {"run": "echo METRIC n=$(cat *.txt | wc -c)", "metric": "n", "direction": "lower"}
    files = {"n.txt": "a\nb\nc\n", "data.txt": "x\ny\n"}
    files |= {".gitattributes": "*.txt text\n"} if "eol" in setting else {}
    source = make_study(tmp_path / "up", {"edit": "n.txt", "attempts": 1, "command": size}, files)
    study = clone(source, tmp_path / "s", "--config", setting)
    night(study, Edits("n.txt", "a\r\nb\r\n"))
    said = []
    night(study, Edits("n.txt", "a\nb\n", "a\r\n"), say=said.append)
    assert values(study) == [("baseline", 15), ("keep", 12), ("invalid", None), ("keep", 9)]
    assert "own copy" not in "".join(said)
    assert champions_value(clone(study, tmp_path / "elsewhere")) == 9
    command("promote", study, "--branch", "won", "--force")
    assert git(study, "diff", "--numstat", "main", "won") == "0\t2\tn.txt"


@pytest.mark.parametrize("how", ["--cone --sparse-index web", "--no-cone /* !/api/"])
def test_a_sparse_checkout_loses_no_file_when_the_night_is_merged(tmp_path, how):
    study = adding_study(tmp_path, "*/*.txt | wc -c", edit="**/*.txt")
    commit(study, {"web/a.txt": "w", "api/a.txt": "aa"})
    git(study, "sparse-checkout", "set", *how.split())
    before = users_bytes(study)
    run(study, 2)
    assert "own copy" not in run(study, 3)[1]
    night(study, Edits("api/a.txt", "never seen, so not to be replaced"))
    assert values(study) == [("baseline", 2), ("keep", 3), ("keep", 4), ("invalid", None)]
    assert users_bytes(study) == before
    git(study, "merge", "-q", "nightloop/s")
    assert git(study, "diff", "--name-only", "ORIG_HEAD", "main", "--", ":!experiments") == "n.txt"


def test_a_partial_clone_fetches_nothing_that_it_leaves_out(tmp_path):
    commit(source := number_study(tmp_path / "up", goal={"value": 3}), {"api/server.py": "a"})
    git(source, "config", "uploadpack.allowFilter", "true")
    study = clone(source, tmp_path / "s", "--filter=blob:none", "--sparse")
    shutil.rmtree(source)
    run(study, 2)
    assert run(study, 3)[0].certified
    assert command_json("promote", study, "--branch", "won")["certified"]
    assert git(study, "diff", "--name-only", "main", "won") == "n.txt"


def with_a_submodule(tmp_path, **settings):
    part = make_study(tmp_path / "part", {}, {"k": "100\n"})
    study = adding_study(tmp_path / "s", "part/k", **settings)
    add_submodule(study, part, "part")
    return study


def test_a_submodule_is_measured_as_the_run_began_with_it(tmp_path):
    study = with_a_submodule(tmp_path)
    assert command_json("check", study)["value"] == 101
    before = users_bytes(study)
    run(study, 2)
    assert users_bytes(study) == before
    commit(study / "part", {"k": "200\n"})
    assert "keeps its own copy of part/k" in run(study, 3)[1]
    assert values(study) == [("baseline", 101), ("keep", 102), ("keep", 103)]
    assert (
        git(study, "diff", "--name-only", "main", "nightloop/s", "--", ":!experiments") == "n.txt"
    )


def test_a_submodule_that_is_missing_is_named(tmp_path):
    run(study := with_a_submodule(tmp_path), 2)
    without = clone(study, tmp_path / "clone")
    for verb in ("check", "doctor"):
        assert "attempts do not get part: a submodule" in command(verb, without).output
    with pytest.raises(EnvironmentFailure, match="git submodule update"):
        run(without, 3)


def test_a_study_that_can_edit_only_a_submodule_is_refused_at_once(tmp_path):
    with pytest.raises(BadInput, match="part/k cannot be edited through a link or in a submodule"):
        run(with_a_submodule(tmp_path, edit="part/k"))


def test_tracked_links_lead_to_the_runs_own_copies(tmp_path):
    study = in_a_repository(adding_study(tmp_path / "pkg", "shared/k", "one", "again"))
    write(tmp_path, {"shared/k": "100\n", "other/one": "10\n"})
    (study / "shared").symlink_to("../shared")
    (study / "one").symlink_to("../other/one")
    (study / "again").symlink_to(study / "n.txt")
    commit(tmp_path)
    assert command_json("check", study)["value"] == 112
    run(study, 2)
    write(tmp_path, {"shared/k": "500\n"})
    assert "keeps its own copy of shared/k" in run(study, 3)[1]
    assert values(study) == [("baseline", 112), ("keep", 114), ("keep", 116)]
    assert champions_value(study) == 116
    assert git(tmp_path, "diff", "--name-only", "main", "nightloop/s", ":!*/experiments/*") == (
        "pkg/n.txt"
    )


def test_a_link_to_what_git_ignores_is_pointed_out(tmp_path):
    study = in_a_repository(number_study(tmp_path / "pkg", commit=False))
    (study / "data").symlink_to("../data")
    commit(tmp_path, {".gitignore": "/data\n", "data/k": "1"})
    assert "attempts do not get data: a link" in run(study)[1]


@pytest.mark.parametrize("has_the_start", [False, True])
def test_a_shallow_clone_gives_a_gain_only_over_the_true_baseline(tmp_path, has_the_start):
    study = number_study(tmp_path / "s", goal={"value": 4})
    run(study, 2, 3)
    if not has_the_start:
        commit(study, {"n.txt": "0\n"})
    shallow = clone(study, tmp_path / "clone", "--depth=1", "--no-single-branch")
    assert run(shallow, 4)[0].certified
    certificate = certificates(shallow)[-1]
    assert certificate.get("gain", {}).get("median") == (3 if has_the_start else None)
    assert ("No gain is given" in certificate["reason"]) != has_the_start
