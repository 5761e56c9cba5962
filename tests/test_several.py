"""`nightloop run STUDY...`: one night, and one budget."""

import json

from checkouts import command
from providers import FakeProvider
from studies import git, log_rows, nightloop, nightloop_json, write
from test_model_coder import answer, backend

from loop.models import Ledger
from loop.run.several import run_several, total
from loop.run.start import RunOptions, run_night
from loop.study.program import load_study
from loop.system.listener import Listener

OPTIONS = RunOptions(Listener(), trial=False)
ADD_ONE = "command:echo $(($(cat n.txt) + 1)) >n.txt"


def studies(folder, starts, **shared):
    """In each, the metric is the number in n.txt, and the goal is 10."""
    task = {"run": "echo METRIC n=$(cat n.txt)", "metric": "n", "direction": "higher"}
    settings = {"edit": "n.txt", "attempts": 1, "referee": "simple", "coder": ADD_ONE}
    settings |= {"command": task | {"control": False}, "goal": {"value": 10}, **shared}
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
    ran = nightloop(tmp_path, "run", "a", "b", "--experiments", 5, status=1).stdout
    table = command("log", tmp_path / "a", tmp_path / "b").stdout.partition("==")[0]
    assert table in ran and "b: limits.experiments" in ran.partition(table)[2]


def test_attempts_are_shared_and_a_broken_study_stops_no_other(tmp_path):
    studies(tmp_path, {"a": "1", "b": "1", "c": "1"}, goal=None, limits={"attempts": 7})
    write(tmp_path, {"a/program.md": "---\nextends: ../shared.yml\ncoder: explorer\n---\n"})
    night = nightloop_json(tmp_path, "run", "a", "b", "c", status=2)
    assert [each["stop_reason"] for each in night["studies"]] == ["error", "attempts", "attempts"]
    assert 5 < night["attempts"] <= 7 and experiments(night)["b"] and experiments(night)["c"]


def test_what_one_study_spent_is_gone_for_the_others(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    with FakeProvider("anthropic", lambda seen: answer(("n.txt", "", "2"))) as server:
        studies(tmp_path, {"a": "1", "b": "9"}, coder=backend("anthropic", server))
        run_night(load_study(tmp_path / "b").overridden(experiments=0), OPTIONS)
        Ledger(tmp_path / ".git/nightloop/b/ledger.jsonl", None).carry(9.9999)
        night = total(run_several([load_study(tmp_path / name) for name in "ab"], OPTIONS))
    assert (night.stop_reason, night.usd, server.requests) == ("usd", 9.9999, [])


def test_a_site_that_refuses_one_study_is_not_visited_by_the_next(tmp_path, site):
    browser = {"url": site.url, "careful": True, "judge": {"url": "**"}}
    settings = {"command": None, "goal": None, "vision": "local", "browser": browser}
    studies(tmp_path, {"a": "1", "b": "1"}, **settings)
    site.faults["*"] = 429
    _, second = run_several([load_study(tmp_path / name) for name in "ab"], OPTIONS)
    assert second.words.startswith("the night ended early") and len(site.requests) == 1


def test_two_studies_of_one_name_are_refused(tmp_path):
    studies(tmp_path, {"a": "1", "b": "1"})
    write(tmp_path, {"b/program.md": "---\nextends: ../shared.yml\nname: a\n---\n"})
    said = nightloop(tmp_path, "run", "a", "b", status=2).stderr
    assert said.startswith('b/program.md:3: the study in a is also named "a"')
