"""`extends`: what a study takes from another file."""

import json

import pytest
from studies import git, nightloop, nightloop_json, verdicts, write

from loop.errors import BadInput
from loop.notebook import formats
from loop.notebook.reading import read_run
from loop.study.program import load_study
from loop.study.settings import Backend
from loop.tasks import confine
from loop.tasks.cluster.bundle import StudyBundle

SITE = """
    ---
    name: site
    edit: ["**"]
    coder: {model: "openai:big", base_url: "http://127.0.0.1:1"}
    browser:
      url: http://127.0.0.1:{port}/
      serve: npm start
      storage_state: login/state.json
      certificate: ca.pem
      secrets: {user: ann, password: "${SUITE_WORD}"}
      judge: {response: "**/round"}
      keep_out: [[0, 0, 0.1, 0.1], [0.5, 0.5, 0.6, 0.6]]
      rounds: 3
    confine: {read: [fonts, ~/fonts, /opt]}
    limits: {hours: 8, usd: 3}
    ---
    Notes for people.
"""


def study_of(folder, settings, **files):
    files = {"site.md": SITE, "games/a/program.md": f"---\n{settings}\n---\nOwn.\n", **files}
    write(folder, files)
    return load_study(folder / "games/a")


def test_a_study_overrides_its_parents_name_by_name(tmp_path):
    middle = (
        "extends: ..\\site.md\nbrowser: {timeout: 9, secrets: {user: null}}\nlimits: {hours: 2}"
    )
    own = """
extends: ../slots.yml
coder: anthropic
limits: {usd: null}
browser: {judge: {reads: WIN}, keep_out: [0, 0, 1, 0.2], rounds: null}"""
    study = study_of(tmp_path, own, **{"games/slots.yml": middle})
    settings, browser = study.settings, study.settings.browser
    assert (study.name, study.strategy, settings.coder) == (
        "a",
        "Own.",
        Backend(provider="anthropic"),
    )
    assert (settings.limits.hours, settings.limits.usd) == (2, None)
    assert (browser.timeout, browser.rounds, [*browser.secrets]) == (9, 1, ["password"])
    assert [c.kind for c in browser.judge] == ["reads"] and len(browser.keep_out) == 1


def test_a_parents_paths_serve_and_env_are_its_own_folders(tmp_path):
    files = {".env": "SUITE_WORD=hunter22\nSUITE_B=far", "games/a/.env": "SUITE_B=near"}
    files |= {"login/state.json": '{"cookies": []}', "ca.pem": ""}
    study = study_of(tmp_path, "extends: ../../site.md", **files)
    assert study.session() == {"cookies": []} and study.settings.browser.serve_in == "../.."
    assert study.settings.browser.certificate == "../../ca.pem"
    assert study.settings.confine.read == ("../../fonts", "~/fonts", "/opt")
    assert (study.secrets()["password"], study.env["SUITE_B"]) == ("hunter22", "near")
    assert tmp_path / ".env" in confine.private_places(study)
    far, _ = StudyBundle.of(study, study.folder, [], Backend()).unpack(tmp_path / "worker")
    assert (far.secrets(), far.session()) == (study.secrets(), study.session())
    assert far.settings.browser.serve_in == "."
    own = study_of(tmp_path, "extends: ../../site.md\nbrowser: {serve: make}")
    assert own.settings.browser.serve_in == "."


def test_no_coder_may_edit_a_parent(tmp_path):
    inside = {"games/a/base/program.md": SITE.replace("storage_state", "canvas")}
    study = study_of(tmp_path, "extends: base", **inside)
    paths = ["base/program.md"]
    far, _ = StudyBundle.of(study, study.folder, paths, Backend()).unpack(tmp_path / "worker")
    for each in study, far:
        assert each.may_edit("base/other.md") and not each.may_edit("base/program.md")


@pytest.mark.parametrize(
    ("own", "parent", "words"),
    [
        ("extends: nope.md", "", "a/program.md:2: extends: there is no file"),
        ("extends: [b.md, c.md]", "", "a/program.md:2: extends: name one file"),
        ("extend: b.md", "", 'Did you mean "extends"'),
        ("extends: .", "", "a/program.md:2: extends: this goes in a circle"),
        ("extends: b.md", "\nextends: program.md", "b.md:3: extends: this goes in a circle"),
        ("extends: b.md", "edit: a\nbrowser:\n  juge: x", 'b.md:4: unknown setting "juge"'),
        ("extends: b.md", "edit: [a", "b.md:3: not valid YAML"),
        ("extends: b.md\n\nattempts: 0", "extends: ../../site.md", "program.md:4: attempts:"),
        ("extends: ../../site.md", "", "site.md:10: SUITE_WORD is not set"),
    ],
)
def test_a_mistake_names_the_file_that_has_it(tmp_path, own, parent, words):
    with pytest.raises(BadInput, match=words):
        study_of(tmp_path, own, **{"games/a/b.md": f"---\n{parent}\n---\n"}).secrets()


def test_a_parent_outside_the_repository_reaches_the_night_and_its_change_a_new_baseline(tmp_path):
    def parent(number, limit):
        command = {"run": f"echo METRIC n={number}", "metric": "n", "direction": "higher"}
        values = {"edit": "n.txt", "attempts": 1, "command": command | {"control": False}}
        values |= {"coder": "command:true", "notify": "true s3cret"}
        write(tmp_path, {"site.yml": json.dumps(values | {"limits": {"experiments": limit}})})

    study = tmp_path / "repository"
    write(study, {"program.md": "---\nextends: ../site.yml\n---\n", "n.txt": "1"})
    git(study, "init", "-q")
    parent(1, limit=0)
    nightloop(study, "run")
    parent(1, limit=1)
    assert nightloop_json(study, "run")["experiments"] == 1
    parent(2, limit=1)
    assert read_run(load_study(study)).settings.command.run == "echo METRIC n=1"
    assert "the task has changed" in nightloop(study, "run").stdout
    assert verdicts(study) == ["baseline", "invalid", "baseline"]
    assert "s3cret" not in git(study, "log", "-p", "nightloop/repository")


def test_headers_are_not_stored_and_do_not_make_a_merged_night_seem_changed(tmp_path):
    today = study_of(
        tmp_path, "extends: ../../site.md\nbrowser: {headers: {X-Pass: open}}"
    ).settings
    stored = formats.dump_settings(today)
    assert b"X-Pass" not in stored
    assert formats.load_settings(stored, today).browser.headers == {"X-Pass": "open"}
