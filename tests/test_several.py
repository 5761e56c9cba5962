"""`nightloop run STUDY...`: one night, and one budget."""

import json

from studies import git, log_rows, nightloop, nightloop_json, write

ADD_ONE = "command:echo $(($(cat n.txt) + 1)) >n.txt"


def studies(folder, starts, **shared):
    """In each, the metric is the number in n.txt, and the goal is 10."""
    command = {"run": "echo METRIC n=$(cat n.txt)", "metric": "n", "direction": "higher"}
    settings = {"edit": "n.txt", "attempts": 1, "referee": "simple", "coder": ADD_ONE}
    settings |= {"command": command | {"control": False}, "goal": {"value": 10}, **shared}
    write(folder, {"shared.yml": json.dumps(settings)})
    for name, start in starts.items():
        program = "---\nextends: ../shared.yml\n---\n"
        write(folder, {f"{name}/program.md": program, f"{name}/n.txt": start})
    git(folder, "init", "-q")


def experiments(night):
    return {each["study"]: each["experiments"] for each in night["studies"]}


def test_the_weakest_goes_first_and_a_resumed_night_has_the_same_budget(tmp_path):
    told = tmp_path / "told"
    studies(tmp_path, {"a": "9", "b": "1"}, limits={"experiments": 1}, notify=f"cat >>{told}")
    night = nightloop_json(tmp_path, "run", "a", "b", "shared.yml", status=1)
    assert (experiments(night), night["stop_reason"]) == ({"a": 0, "b": 1}, "experiments")
    assert told.read_text().count("The notebook is") == 1 and "a: " in told.read_text()

    # Of the four that are left, b takes its half, a needs one, and b gets the rest.
    night = nightloop_json(tmp_path, "run", "a", "b", "--experiments", 5, status=1)
    assert experiments(night) == {"a": 1, "b": 4} and night["experiments"] == 5
    assert [each["certified"] for each in night["studies"]] == [True, False]
    assert [row["verdict"] for row in log_rows(tmp_path / "a")] == ["baseline", "keep"]


def test_attempts_are_shared_and_a_broken_study_stops_no_other(tmp_path):
    studies(tmp_path, {"a": "1", "b": "1", "c": "1"}, goal=None, limits={"attempts": 7})
    write(tmp_path, {"a/program.md": "---\nextends: ../shared.yml\ncoder: explorer\n---\n"})
    night = nightloop_json(tmp_path, "run", "a", "b", "c", status=2)
    assert [each["stop_reason"] for each in night["studies"]] == ["error", "attempts", "attempts"]
    assert 5 < night["attempts"] <= 7 and experiments(night)["b"] and experiments(night)["c"]


def test_two_studies_of_one_name_are_refused(tmp_path):
    studies(tmp_path, {"a": "1", "b": "1"})
    write(tmp_path, {"b/program.md": "---\nextends: ../shared.yml\nname: a\n---\n"})
    said = nightloop(tmp_path, "run", "a", "b", status=2).stderr
    assert said.startswith('b/program.md:3: the study in a is also named "a"')
