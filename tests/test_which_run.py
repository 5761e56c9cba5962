"""A command says so when the run that it finds may not be the one that is meant."""

import pytest
from checkouts import clone, command, commit, run
from studies import git, number_study, values

from loop.api import BadInput


def unnamed(study):
    """Its run is then named after its folder."""
    program = study / "program.md"
    commit(study, {"program.md": program.read_text().replace("name: s\n", "")})
    return study


@pytest.mark.parametrize("merge", ["--ff-only", "--no-ff", "--squash"])
def test_a_merged_run_goes_on_and_overwrites_no_record(tmp_path, merge):
    study = number_study(tmp_path)
    run(study, 2)
    git(study, "merge", "-q", merge, "nightloop/s")
    git(study, "commit", "-q", "--allow-empty", "-m", "Take the night")
    git(study, "branch", "-qD", "nightloop/s")
    assert "the one that was merged into your branch" in run(study, 3)[1]
    assert values(study) == [("baseline", 1), ("keep", 2), ("keep", 3)]
    rewritten = "diff", "--name-only", "--diff-filter=MD", "main", "nightloop/s"
    assert git(study, *rewritten) == "n.txt"


def test_a_merged_run_whose_files_were_edited_since_gets_a_new_baseline(tmp_path):
    study = number_study(tmp_path)
    run(study, 5)
    git(study, "merge", "-q", "nightloop/s")
    git(study, "branch", "-qd", "nightloop/s")
    commit(study, {"n.txt": "2\n"})
    assert "n.txt changed in your branch" in command("log", study).stderr
    run(study, 3)
    assert values(study) == [("baseline", 1), ("keep", 5), ("baseline", 2), ("keep", 3)]


def test_a_branch_that_is_behind_its_remote_is_not_resumed(tmp_path):
    run(there := number_study(tmp_path / "there"), 2)
    run(here := clone(there, tmp_path / "here"))
    run(there, 3)
    git(here, "fetch", "-q")
    take = "git branch -f nightloop/s origin/nightloop/s"
    assert take in command("log", here).stderr
    with pytest.raises(BadInput, match=take):
        run(here, 4)
    git(here, *take.split()[1:])
    run(here, 4)
    run(there, 5)
    git(here, "fetch", "-q")
    assert "that nightloop/s lacks" in command("log", here).stderr
    assert [value for _, value in values(here)] == [1, 2, 3, 4]


def test_a_deleted_branch_that_a_remote_still_has_is_named(tmp_path):
    run(there := number_study(tmp_path / "there"), 2)
    said = run(clone(there, tmp_path / "here"))[1]
    assert "this run is origin/nightloop/s. For a new run, use --name" in said


def test_a_renamed_folder_is_told_the_name_of_its_run(tmp_path):
    run(study := unnamed(number_study(tmp_path / "old")), 2)
    study = study.rename(tmp_path / "new")
    with pytest.raises(BadInput, match="use --name: old"):
        command("log", study)
    assert "so one starts. This study has other runs" in run(study)[1]
    assert run(study, 3, name="old")[0].kept == 2


def test_two_studies_with_one_folder_name_never_share_a_run(tmp_path):
    git(tmp_path, "init", "-q")
    for place in ("api", "web"):
        study = number_study(tmp_path / place / "perf", commit=False)
        (study / ".git").rename(tmp_path / ".git" / place)
        unnamed(study)
    run(tmp_path / "api/perf", 2)
    for use in (run, lambda study: command("log", study)):
        with pytest.raises(BadInput, match="belongs to the study in api/perf/"):
            use(tmp_path / "web/perf")
    git(tmp_path, "mv", "api", "server")
    with pytest.raises(BadInput, match="api/perf/, which is no longer there"):
        run(tmp_path / "server/perf")
