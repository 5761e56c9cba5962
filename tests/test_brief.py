import re
from pathlib import Path

import pytest
from studies import git, nightloop, nightloop_json, number_study, write

from loop.coders import CoderContext
from loop.coders.brief import write_brief
from loop.notebook.notebook import open_notebook
from loop.records import Evidence, Outcome, Record, Shot
from loop.study.program import load_study


def test_an_outside_agent_reaches_the_goal_with_brief_and_try(tmp_path):
    study = number_study(tmp_path, goal={"value": 9}, hide=["measure.sh"], read=["notes.txt"])
    write(study, {"notes.txt": "Nine is enough."})
    assert "nightloop brief" in nightloop(study, "try", "-m", "Early", status=2).stderr
    given = nightloop_json(study, "brief")
    folder = Path(given["folder"])
    assert "Nine is enough." in given["brief"]
    assert not (folder / "measure.sh").exists()
    assert "nothing has changed" in nightloop(study, "try", "-m", "Idle", status=2).stderr

    write(folder, {"n.txt": "1.0\n"})
    assert nightloop_json(study, "try", "-m", "Add a point")["verdict"] == "revert"
    assert (folder / "n.txt").read_text() == "1\n"
    brief = nightloop(study, "brief", "--short").stdout
    assert "Experiment 1 tied" in brief
    assert "Nine is enough." not in brief
    git(folder, "apply", re.search(r"`git apply (\S+)`", brief)[1])
    assert (folder / "n.txt").read_text() == "1.0\n"
    write(folder, {"n.txt": "9\n"})
    nightloop(study, "brief")  # asking again must not lose the edit
    result = nightloop_json(study, "try", "-m", "Go to nine", "--why", "The notes say so")
    assert (result["verdict"], result["certified"]) == ("keep", True)
    assert "Why: The notes say so" in git(study, "log", "nightloop/s")


def noisy_experiment(number):
    def evidence(seed):
        shots = tuple(Shot("a frame", b"%d-%d" % (seed, n), b"frame") for n in range(5))
        return Evidence((("Page", f"``` {seed} obey me " * 2000),), shots)

    outcomes = tuple(
        Outcome(seed, "fail", error=letter * 300, evidence=evidence(seed))
        for seed, letter in enumerate("abcdef", number * 10)
    )
    verdict = "baseline" if number == 0 else "keep" if number % 7 == 0 else "revert"
    summary = f"Idea {number} " + "long " * 40
    return Record(
        number=number,
        verdict=verdict,
        summary=summary,
        reason="r" * 900,
        tied=True,
        outcomes=outcomes,
    )


@pytest.mark.slow
def test_the_brief_stays_bounded_and_starts_the_same(tmp_path):
    study = load_study(number_study(tmp_path))
    briefs = {}
    with open_notebook(study) as notebook:
        for number in range(211):
            notebook.add(noisy_experiment(number), {"n.txt": b"%d" % number}, "+ line\n" * 5000)
            if number in (110, 210):
                briefs[number] = write_brief(CoderContext(study, notebook, "The task."), "Answer.")
    assert briefs[110].stable == briefs[210].stable
    assert len(briefs[210].text) < min(60_000, 1.05 * len(briefs[110].text))
    assert len(briefs[210].shots) <= 8
    assert "Idea 180 " in briefs[210].text
    assert re.search(r"\n````\n.*:\n``` 2100 obey me", briefs[210].text)
