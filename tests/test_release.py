"""What release 826a2b7 stored still opens, and what it offered is still there."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
import tarfile
from contextlib import chdir, closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from exports import run_pytest
from interface import (
    RELEASE,
    REQUIRES,
    assert_kept,
    command_facts,
    json_facts,
    methods,
    setting_facts,
    signature_facts,
    stored_facts,
)
from providers import FakeProvider
from studies import NIGHTLOOP, git, nightloop, nightloop_json, write
from typer.main import get_command
from typer.testing import CliRunner

from loop import api
from loop.cli import app
from loop.kit.game import Game
from loop.kit.vision.fixture import GameVision
from loop.players.manifest import Manifest
from loop.playtest.oracle import Library
from loop.records import Certificate, Record, Stop
from loop.study.settings import Settings

RUN_NAMES = {"browser": "lamp", "command": "count"}
ATTEMPT_LISTS = ("outcomes", "rivals", "controls", "checks", "rival_checks")


def unpack(archive, folder):
    with tarfile.open(RELEASE / f"{archive}.tar.xz") as stored:
        for member in stored:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(stored.extractfile(member).read())
    return folder


def restore(night, folder, with_state=True):
    """As its user left it or, without the state folder, as a clone has it."""
    git(folder.parent, "clone", "-q", "-b", "main", RELEASE / f"{night}.bundle", folder)
    if with_state:
        git(folder, "fetch", "-q", "origin", "refs/heads/nightloop/*:refs/heads/nightloop/*")
        unpack(f"{night}-state", folder)
    return folder


@pytest.fixture
def browser_night(tmp_path):
    return restore("browser", tmp_path / "study")


@pytest.fixture
def command_night(tmp_path):
    return restore("command", tmp_path / "study")


@pytest.fixture
def visited_seeds(tmp_path, monkeypatch):
    """Gives the seeds that the browser night's server was asked for since the last call."""
    log = tmp_path / "visits.log"
    monkeypatch.setenv("VISITS", str(log))

    def take():
        seeds = re.findall(r"seed=(\d{3,})", log.read_text())  # shorter ones await the server
        log.unlink()
        return set(seeds)

    return take


def ask(folder, *args, status=0):
    """The JSON of a command that starts no browser, and so is spared a process of its own."""
    with chdir(folder):
        ran = CliRunner().invoke(app, [*map(str, args), "--json"], catch_exceptions=False)
    assert ran.exit_code == status, ran.output
    return json.loads(ran.stdout)


def assert_keys_kept(section, documents):
    assert_kept(section, {name: list(json_facts(each)) for name, each in documents.items()})


def value_facts(value, path="$"):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from value_facts(item, f"{path}.{key}")
    else:
        yield f"{path} = {value!r}"


def stored(folder, name, file):
    return json.loads(git(folder, "show", f"nightloop/{name}:experiments/{name}/{file}.json"))


def seeds_in(entry):
    return {key: [outcome["seed"] for outcome in entry.get(key, [])] for key in ATTEMPT_LISTS}


class Numbers:
    """A coder that writes each number to n.txt in turn."""

    def __init__(self, *numbers):
        self._numbers = list(numbers)

    def propose(self, turn):
        number = self._numbers.pop(0)
        return api.Edit(f"Try {number}", {"n.txt": f"{number}\n"})


def pass_verdict(seen):
    condition = {"kind": "none", "value": "", "never": False}
    rest = {"rule": "", "only_after_tap": False, "condition": condition}
    return json.dumps({"seen": "A lamp.", "verdict": "pass", **rest})


# What the release stored


@pytest.mark.parametrize("with_state", [True, False], ids=["with its state", "in a clone"])
@pytest.mark.parametrize("night", RUN_NAMES)
def test_a_stored_night_reads_as_it_did(night, with_state, tmp_path):
    study = restore(night, tmp_path / "study", with_state)
    log, shown, status = ask(study, "log"), ask(study, "show", 2), ask(study, "status")
    documents = {"log": log, "show": shown, "status": status}
    # Sentences for people may be reworded.
    prose = re.compile(r"\S*\.(reason|control|doing|patch) = ")
    facts = {n: [f for f in value_facts(d) if not prose.match(f)] for n, d in documents.items()}
    place = "with its state" if with_state else "in a clone"  # the state knows of more seconds
    assert_kept(f"{night} night {place}", {"status": facts.pop("status")})
    assert_kept(f"{night} night", facts)
    assert re.search(r"^\+(200|    game.press\(0.5, 0.5\))$", shown["patch"], re.MULTILINE)
    assert shown["reason"].startswith(("More passes: 3/3", "A better score: 204.5"))

    page = (study / ask(study, "report")["path"]).read_text()
    assert [row["summary"] for row in log if row["summary"] not in page] == []
    assert ("data:image/jpeg" in page) == (night == "browser" and with_state)


def test_the_browser_night_resumes_with_no_new_baseline(browser_night):
    before = ask(browser_night, "log")
    program = browser_night / "program.md"
    program.write_text(program.read_text().replace("goal: {pass_rate: 0.3}\n", ""))
    coder = "command:echo Break the test; echo 'def (' >test_lamp.py"
    summary = nightloop_json(browser_night, "run", "--coder", coder, "--experiments", 3)

    after = ask(browser_night, "log")
    assert [row["verdict"] for row in after] == ["baseline", "revert", "keep", "invalid"]
    assert [row["commit"] for row in after[:3]] == [row["commit"] for row in before]
    assert (summary["kept"], summary["attempts"]) == (1, 39)
    old, new = (stored(browser_night, "lamp", f"000{number}/record") for number in (0, 3))
    assert new["task"] == old["task"]


@pytest.mark.parametrize("with_state", [True, False], ids=["with its state", "in a clone"])
def test_the_command_night_resumes_with_no_new_baseline(with_state, tmp_path):
    study = restore("command", tmp_path / "study", with_state)
    spent = ask(study, "status")["usd"]
    program = study / "program.md"
    program.write_text(program.read_text().replace("value: 250", "value: 350"))
    summary = api.run(study, coder=Numbers(400), seed=1)

    verdicts = [row["verdict"] for row in ask(study, "log")]
    assert verdicts == ["baseline", "revert", "keep", "keep", "keep"]
    assert summary.certified
    assert summary.usd == pytest.approx(spent) and spent > 0


def test_a_stored_ledger_counts_a_call_that_a_crash_cut_short(command_night):
    ledger = command_night / ".git/nightloop/count/ledger.jsonl"
    *earlier, reserved, settled = ledger.read_text().splitlines(keepends=True)
    spent = ask(command_night, "status")["usd"]
    ledger.write_text("".join([*earlier, reserved]))
    more = json.loads(reserved)["usd"] - json.loads(settled)["usd"]
    assert more > 0.01
    assert ask(command_night, "status")["usd"] == pytest.approx(spent + more, abs=1e-4)


def test_a_seed_repeats_the_stored_command_night(command_night):
    api.run(command_night, name="again", coder=Numbers(50, 200, 300), seed=1)
    for file in ("0000/record", "0001/record", "0002/record", "0003/record", "certificates/0001"):
        old, new = (stored(command_night, name, file) for name in ("count", "again"))
        assert seeds_in(new) == seeds_in(old)
        assert set(json_facts(old)) <= set(json_facts(new))
        assert [new.get(key) for key in ("task", "version")] == [
            old.get(key) for key in ("task", "version")
        ]
    assert new["gain"]["pairs"] == old["gain"]["pairs"]  # each value follows from its seed


def test_a_seed_repeats_the_stored_browser_baseline(browser_night):
    api.run(browser_night, name="again", coder=Numbers(), seed=1, workers=1, experiments=0)
    old, new = (stored(browser_night, name, "0000/record") for name in ("lamp", "again"))
    assert seeds_in(new) == seeds_in(old)
    assert set(json_facts(old)) <= set(json_facts(new))


def test_the_command_night_can_be_promoted(command_night):
    git(command_night, "config", "user.name", "Test")
    git(command_night, "config", "user.email", "test@localhost")
    promoted = ask(command_night, "promote", "--branch", "winner")
    assert promoted["certified"]
    assert git(command_night, "show", "winner:n.txt") == "300"
    assert_keys_kept("json of promote --branch", {"promote": promoted})


def test_the_stored_export_still_passes(browser_night):
    unpack("export", browser_night)
    assert "1 passed" in run_pytest(browser_night, "tests/lamp")


def test_the_browser_night_is_promoted_over_its_old_export(browser_night, visited_seeds):
    export = unpack("export", browser_night) / "tests/lamp"
    old = {n: json.loads((export / n).read_text()) for n in ("settings.json", "promoted.json")}
    champion = (export / "test_lamp.py").read_text()
    promoted = nightloop_json(browser_night, "promote", "--to", export, "--seed", 1, "--workers", 2)

    assert promoted["promoted"] and promoted["certified"]
    assert (export / "test_lamp.py").read_text() == champion
    new = {name: json.loads((export / name).read_text()) for name in old}
    assert set(value_facts(old["settings.json"])) <= set(value_facts(new["settings.json"]))
    assert old["promoted.json"].keys() <= new["promoted.json"].keys()
    dropped = old["promoted.json"]["files"].keys() - new["promoted.json"]["files"].keys()
    assert [name for name in dropped if (export / name).exists()] == []
    assert_kept("seeds of promote", {"--seed 1": visited_seeds()})


def test_the_browser_night_is_promoted_to_a_new_folder(browser_night):
    promoted = ask(browser_night, "promote", "--to", "tests/new", "--no-certify")
    assert_keys_kept("json of promote --to", {"promote": promoted})
    names = {path.name for path in (browser_night / "tests/new").iterdir()}
    assert_kept("files of an export", {"export": names})


def test_an_outdated_file_of_the_stored_export_is_replaced(browser_night):
    settings = unpack("export", browser_night) / "tests/lamp/settings.json"
    program = browser_night / "program.md"
    program.write_text(program.read_text().replace("LAMP_PASSWORD", "LAMP_PHRASE"))
    ask(browser_night, "promote", "--to", "tests/lamp", "--no-certify")
    assert "LAMP_PHRASE" in settings.read_text()


def test_an_edit_to_the_stored_export_is_not_overwritten(browser_night):
    conftest = unpack("export", browser_night) / "tests/lamp/conftest.py"
    conftest.write_text("# Mine\n")
    ran = nightloop(browser_night, "promote", "--to", "tests/lamp", "--no-certify", status=2)
    assert "conftest.py" in ran.stderr and conftest.read_text() == "# Mine\n"


def test_the_gate_replaces_its_stored_results(tmp_path):
    results = unpack("playtest", tmp_path) / "playtest-results/gate/results.json"
    old = json.loads(results.read_text())
    rows = nightloop_json(tmp_path, "playtest", "gate", "--game", "lamp")

    new = json.loads(results.read_text())
    assert [visit["game"] for visit in new["visits"]] == ["lamp"]
    assert set(json_facts(old)) <= set(json_facts(new))
    assert not list(results.parent.glob("shots/covered*"))
    assert_keys_kept("json of playtest gate", {"playtest gate": rows})


def test_the_review_replaces_its_stored_results_and_adds_to_their_ledger(tmp_path, monkeypatch):
    results = unpack("playtest", tmp_path) / "playtest-results/review/results.json"
    old = json.loads(results.read_text())
    (ledger,) = results.parent.glob("ledger/*.jsonl")
    lines = ledger.read_text()
    for days in (0, 1):  # a ledger counts for one day, and midnight may come during the test
        day = datetime.now(UTC).date() + timedelta(days)
        ledger.with_name(f"{day}.jsonl").write_text(lines * 2000)

    with FakeProvider("anthropic", pass_verdict) as model:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.base_url)
        flags = ("--game", "lamp", "--usd", 1)
        unjudged = nightloop_json(tmp_path, "playtest", "review", *flags, status=3)
        assert model.requests == []
        new = nightloop_json(tmp_path, "playtest", "review", "--usd", 1000, status=1)
    assert json.loads(results.read_text()) == new
    assert new["passed"] == old["passed"] == ["lamp"]
    assert set(json_facts(old)) <= set(json_facts(new))
    assert_keys_kept("json of playtest review", {"not_judged": unjudged["not_judged"]})


# What the release offered


def test_commands_keep_their_flags_and_arguments():
    assert_kept("commands", command_facts(get_command(app), "nightloop"))


def test_files_keep_their_settings_and_defaults():
    files = {"program.md": Settings, "PLAYTEST.md": Library, "game.yaml": Manifest}
    for name, model in files.items():
        assert_kept(name, setting_facts(model, name))


def test_records_keep_their_keys():
    kinds = {"record": Record, "certificate": Certificate, "stop": Stop}
    assert_kept("records", {name: list(stored_facts(kind)) for name, kind in kinds.items()})


def test_fixtures_keep_their_methods():
    facts = {
        f"{fixture}.{name}": list(signature_facts(method))
        for fixture, kind in {"game": Game, "vision": GameVision}.items()
        for name, method in methods(kind).items()
    }
    assert_kept("fixtures", facts)


def test_the_api_keeps_its_names_signatures_and_fields():
    public, facts = {name: getattr(api, name) for name in api.__all__}, {}
    for name, value in public.items():
        if inspect.isfunction(value):
            facts[name] = list(signature_facts(value))
        elif dataclasses.is_dataclass(value):
            fields = [f"has {field.name}" for field in dataclasses.fields(value)]
            facts[name] = [*fields, *signature_facts(value)]
        elif inspect.isclass(value) and issubclass(value, Exception):
            bases = {"Exception": Exception, **public}
            facts[name] = [f"is a {n}" for n, base in bases.items() if base in value.__mro__[1:]]
        elif inspect.isclass(value):  # a protocol: users' classes must fit it as they are
            facts[name] = []
            for method, function in methods(value).items():
                count = len(inspect.signature(function).parameters) - 1
                facts[name] += [f"{method} takes {count}", REQUIRES + method]
    assert_kept("loop.api", facts)


def test_commands_for_any_study_keep_their_json(command_night, tmp_path):
    documents = {name: ask(command_night, name) for name in ("log", "status", "report")}
    documents["show"] = ask(command_night, "show", 3)
    documents["check"] = ask(command_night, "check", "--attempts", 1)
    documents["doctor"] = ask(command_night, "doctor", status=3)  # the night's coder has no key
    documents["brief"] = ask(command_night, "brief", "--name", "by-hand")
    write(command_night / documents["brief"]["folder"], {"n.txt": "50\n"})
    documents["try"] = ask(command_night, "try", "--name", "by-hand", "-m", "Try 50")
    documents["run"] = ask(command_night, "run", "--coder", "command:true")
    documents["init"] = ask(tmp_path, "init", "new", "--command", "true")
    (tmp_path / "games").mkdir()
    url = "http://127.0.0.1:{port}/"
    documents["playtest init"] = ask(
        tmp_path, "playtest", "init", "games", "--url", url, "--serve", "true"
    )
    assert_keys_kept("json of any study", documents)


def test_commands_for_a_game_keep_their_json_and_seeds(browser_night, visited_seeds):
    flags = ("--attempts", 1, "--seed", 1)
    documents, seeds = {}, {}
    for command, status in {"check": 1, "frames": 0}.items():  # the checkout's test fails
        documents[command] = nightloop_json(browser_night, command, *flags, status=status)
        seeds[f"{command} --seed 1"] = visited_seeds()
    documents["frames"]["matrix"] = {}  # its keys are the prompt's states
    documents["probe"] = nightloop_json(browser_night, "probe", "--inputs", 1)
    assert_keys_kept("json of a browser study", documents)
    assert_kept("seeds of check and frames", seeds)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("play 2048 --ticks 1", 0),
        ("play compare 2048 --ticks 1 --games 2 --margin 1000", 1),
        ("play sweep cave --limit lag --games 1 --seconds 0.1 --workers 1", 0),
        ("play audit 2048 --games 1 --ticks 1", 0),
    ],
)
def test_players_commands_keep_their_json(command, status, tmp_path):
    document = nightloop_json(tmp_path, *command.split(), "--out", "out", status=status)
    documents = {"--json": document}
    if command.startswith("play 2048"):
        documents["trace"] = json.loads((tmp_path / "out/seed-1.json").read_text())
        for tick in documents["trace"]["ticks"]:  # these hold the game's own keys
            tick.update(
                state={}, options=[each | {"facts": {}} for each in tick.get("options", [])]
            )
    assert_keys_kept(f"json of {command}", documents)


def test_exit_statuses_keep_their_meaning(command_night):
    """Other tests here see 0 for a goal that is met, and 1 for a failed playtest."""
    fresh = ("run", "--name", "fresh", "--coder")
    nightloop(command_night, *fresh, "command:true", "--experiments", 0, status=1)
    nightloop(command_night, "show", 99, status=2)
    nightloop(command_night, *fresh, "anthropic", status=3)  # it has no key
    bug = "import json; from loop.cli import main; json.dumps = None; main()"
    ran = subprocess.run([sys.executable, "-c", bug, "log", "--json"], cwd=command_night)
    assert ran.returncode == 4


def test_the_watch_server_keeps_its_routes_and_orders(tmp_path):
    command = [*NIGHTLOOP, "play", "2048", "--watch", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    orders = [
        *({"do": word} for word in ("consent", "withdraw", "step", "autoplay", "pause", "hidden")),
        {"do": "pick", "option": "left", "position": "0"},
        {"do": "key", "key": "ArrowLeft"},
        {"do": "tap", "x": 0.5, "y": 0.5},
        {"do": "reset", "seed": 2},
        {"do": "end"},
    ]
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            said = next(line for line in process.stderr if "http://127.0.0.1" in line)
            address = urlsplit(said.split()[-1])

            def request(route, order=None):
                connection = HTTPConnection(address.netloc, timeout=120)
                body = order and json.dumps(order)
                connection.request("POST" if order else "GET", address.path + route, body)
                return closing(connection.getresponse())

            def answer(route, order=None):
                with request(route, order) as reply:
                    return reply.status, reply.headers.get_content_type()

            assert answer("") == (200, "text/html")
            assert answer("page.css") == (200, "text/css")
            assert answer("page.js") == (200, "text/javascript")
            assert answer("order", {"do": "nothing"})[0] == 400
            with request("events") as stream:
                assert stream.headers.get_content_type() == "text/event-stream"
                events = {}
                while not ("picture" in events and '"options"' in events.get("panel", "")):
                    name, data, _ = (stream.readline().decode() for _ in range(3))
                    assert name, "the stream ended early"
                    events[name.removeprefix("event: ").strip()] = data.removeprefix("data: ")
                assert [order for order in orders if answer("order", order)[0] != 200] == []
                assert b"event: end\n" in stream.read()
            process.communicate(timeout=120)
            assert process.returncode == 0
        finally:
            process.terminate()
    assert_kept("watch", {"panel": list(json.loads(events["panel"]))})
