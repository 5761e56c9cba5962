"""Reaching a staging site: credentials, headers, a private certificate and the locale."""

import shutil
import ssl
import zipfile
from contextlib import closing

import pytest
from exports import run_pytest, workflow
from guarded_site import BASIC, ENV, SETTINGS, GuardedSite
from staging import Staging, StagingHandler, attempt, staging_study
from studies import game_test, git, make_study, nightloop, scripted_coder, verdicts, write

from loop.browser.site import Site, open_server
from loop.errors import BadInput, EnvironmentFailure
from loop.kit.access import Access
from loop.kit.refusals import AccessRefused, Refusals
from loop.kit.server import ServeCommand
from loop.kit.settings import SessionSettings
from loop.records import Mutant
from loop.study.program import load_study
from loop.system.confinement import why_unavailable
from loop.system.processes import Shell
from loop.tasks.browser.mutants.traffic import TrafficMutant
from loop.tasks.browser.setup import Setup
from loop.tasks.cluster.bundle import StudyBundle

PLAY = "game.press(0.5, 0.5)", "page.get_by_text('is over').wait_for()"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with GuardedSite(tmp_path_factory.mktemp("keys")) as site:
        yield site


def guarded_study(folder, site, test=PLAY, browser=None, **settings):
    browser = {
        "url": site.url,
        "judge": {"response": "**/round/de-DE"},
        **SETTINGS,
        **(browser or {}),
    }
    dotenv = "".join(f"{name}='{value}'\n" for name, value in ENV.items())
    write(folder, {".env": dotenv, ".gitignore": ".env\n*.pem\n"})
    shutil.copy(site.folder / "authority.pem", folder)
    settings = {"edit": "test_game.py", "referee": "simple", "attempts": 1, **settings}
    return make_study(folder, {**settings, "browser": browser}, {"test_game.py": game_test(*test)})


def files_under(folder):
    """With the members of each trace."""
    files = {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".env"}
    for trace in [path for path in files if path.suffix == ".zip"]:
        with zipfile.ZipFile(trace) as opened:
            files |= {trace / name: opened.read(name) for name in opened.namelist()}
    return files


def holds_a_secret(data):
    return any(word.encode() in data for word in ("pl4nted", ENV["STAGING_USER"], BASIC[8:24]))


def test_a_night_and_its_export_get_in_and_the_secrets_reach_only_the_site(
    tmp_path, guarded, monkeypatch
):
    monkeypatch.setenv("NIGHTLOOP_STATE", str(tmp_path / "state"))
    browser = {"trace": True, "allow_hosts": ["127.0.0.1"], "ocr_language": "rus"}
    confine = {} if why_unavailable(network=False) else {"confine": True}
    test = "if vision.text() != 'ИГРА': raise ValueError", *PLAY, "assert page.url == 'elsewhere'"
    study = guarded_study(tmp_path / "s", guarded, test, browser, **confine)
    coder = scripted_coder(tmp_path / "c", f"env >{tmp_path}/c/env; sed -i /assert/d test_game.py")
    ran = nightloop(study, "run", "--coder", coder, "--experiments", 1)
    assert verdicts(study) == ["baseline", "keep"]
    nightloop(study, "promote", "--force", "--to", "out")
    printed = run_pytest(study, "out", "--tracing", "on")
    (file,) = study.glob(".github/workflows/*")
    assert ENV.keys() <= workflow(file)[1].keys() and "tesseract-ocr-rus" in file.read_text()

    assert {"/redirected", "/direct", "/framed"} <= dict(guarded.overheard).keys()
    assert not holds_a_secret(str(guarded.overheard).encode())
    assert "browser.own_origins" in (tmp_path / "c/brief-1").read_text()
    written = files_under(tmp_path)
    traces = [data for path, data in written.items() if path.name == "trace.network"]
    assert len(traces) > 1 and all(b"x-bypass" in trace.lower() for trace in traces)
    written["said"] = (
        ran.stdout + ran.stderr + printed + git(study, "log", "--all", "-p")
    ).encode()
    assert not [name for name, data in written.items() if holds_a_secret(data)]


def visit(browser, site, env=ENV, **changes):
    given = {"url": site.url, "judge": {"js": "true"}, **SETTINGS, **changes}
    settings = SessionSettings.model_validate(given)
    access = Access.of(settings, env, site.folder)
    with (
        browser.new_context(**access.context_options(settings.url)) as context,
        access.adding_headers(browser, settings.url),
    ):
        page = context.new_page()
        return Refusals(context, settings, print).open(page, settings.url).status


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"certificate": None}, "not trusted. Set browser.certificate"),
        ({"http_credentials": None}, "401, and asks for .* set browser.http_credentials"),
        ({"headers": {}}, "answered 401. .* set browser.headers"),
        ({"env": ENV | {"STAGING_PASSWORD": "old"}}, "values behind browser.http_credentials"),
    ],
)
def test_a_refusal_names_its_cause_and_the_setting(browser, guarded, changes, words):
    with pytest.raises(AccessRefused, match=words):
        visit(browser, guarded, **changes)


class WantsAHeader(StagingHandler):
    def do_GET(self):
        super().do_GET() if self.headers["X-Pass"] else self.send(401, "Who is it?")


def test_a_test_may_get_past_a_401_by_itself(tmp_path, ready_task_of):
    with Staging(handler=WantsAHeader) as site:
        ready = ready_task_of(staging_study(tmp_path, f"{site.url}/game.html"))
        way_in = "page.set_extra_http_headers({'X-Pass': '1'}); page.reload()"
        assert attempt(ready, way_in, "game.press(0.85, 0.5); game.wait(300)").status == "pass"
        with pytest.raises(EnvironmentFailure, match=r"answered 401\. .* set browser\.headers"):
            attempt(ready, "pass")


def test_another_origin_gets_the_secrets_once_it_is_listed(browser, guarded):
    visit(browser, guarded, own_origins=guarded.other)
    heard = str(guarded.overheard)
    guarded.overheard.clear()
    assert BASIC in heard and ENV["PASS_ID"] in heard


def test_a_mutants_own_requests_get_in_and_leak_nothing(tmp_path, browser, guarded):
    study = load_study(guarded_study(tmp_path, guarded))
    access = study.access()
    setup = Setup(study.settings.browser, Site(guarded.url, access=access), {}, ())
    traffic = TrafficMutant(Mutant("m", "request", "", "twice"), True, setup)
    with browser.new_context(**access.context_options(guarded.url)) as context:
        context.route(f"{guarded.url}/*", traffic.route)
        page = context.new_page()
        assert page.goto(f"{guarded.url}/round").status == 200
        assert page.goto(f"{guarded.url}/away").status == 401
    assert not holds_a_secret(str(guarded.overheard).encode())


def test_credentials_in_the_address_are_used_as_the_setting_is(browser, guarded):
    url = guarded.url.replace("//", "//quinn-qa:pl4nted%20p%C3%A4%3Ass@")
    assert visit(browser, guarded, url=url, http_credentials=None) == 200


@pytest.mark.parametrize(
    ("named", "words"),
    [
        (None, "Set browser.certificate"),
        ("stranger.pem", "does not vouch for it"),
        ("authority.key", "holds no certificate"),
        ("absent.pem", "cannot be read"),
        *((name, None) for name in ("authority.pem", "site.pem", "authority.der", "any")),
    ],
)
def test_the_site_is_up_only_with_a_trusted_certificate(guarded, named, words):
    der = ssl.PEM_cert_to_DER_cert((guarded.folder / "authority.pem").read_text())
    (guarded.folder / "authority.der").write_bytes(der)
    settings = SessionSettings(url=guarded.url, judge={"js": "true"}, certificate=named)
    access = Access.of(settings, {}, guarded.folder)
    with closing(ServeCommand("", guarded.url, guarded.folder, {}, access)) as exports:
        for reason in Site(guarded.url, access=access).outage_reason(), exports.outage_reason():
            assert words in reason if words else reason is None


def test_a_clusters_worker_is_sent_what_it_needs_to_get_in(tmp_path, guarded):
    study = load_study(guarded_study(tmp_path / "s", guarded))
    bundle = StudyBundle.of(study, study.folder, ["test_game.py"], study.settings.vision)
    theirs, _ = bundle.unpack(tmp_path / "worker")
    assert theirs.access().plain_headers() == study.access().plain_headers()
    with closing(Shell({}, str)) as shell:
        with open_server(theirs, shell) as server:
            assert server.outage_reason() is None
        (tmp_path / "worker/authority.pem").unlink()
        with pytest.raises(EnvironmentFailure, match="cannot be read"), open_server(theirs, shell):
            pass


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"http_credentials": {"username": "me", "password": "pl4nted"}}, "would be committed"),
        ({"http_credentials": "me:pl4nted"}, "`username:` and `password:`"),
        ({"headers": {"Authorization": "Bearer pl4nted"}}, "would be committed"),
        ({"headers": ["X-Token: pl4nted"]}, "`Name: value`"),
        ({"headers": {"Cookie": "${PASS_ID}"}}, "storage_state"),
        ({"headers": {"X-Name": "${STAGING_PASSWORD}"}}, "one line of ASCII"),
        ({"headers": {"X-Id": "${PASS_IDS}"}}, "PASS_IDS is not set"),
        ({"ignore_https_errors": True}, 'Did you mean "certificate"'),
        ({"own_origins": "*.example.com"}, "https://api.example.com"),
        ({"locale": "German (Austria)"}, "such as de or pt-BR"),
    ],
)
def test_a_mistaken_setting_is_explained_without_its_value(tmp_path, guarded, setting, words):
    with pytest.raises(BadInput, match=words) as error:
        load_study(guarded_study(tmp_path, guarded, browser=setting)).access()
    assert "pl4nted" not in str(error.value)


def test_init_drafts_the_settings_that_it_was_given(tmp_path, guarded):
    write(tmp_path, {".env": "".join(f"{name}='{value}'\n" for name, value in ENV.items())})
    flags = "--header", "X-Bypass: ${PASS_ID}", "--certificate", "any", "--locale", "de-DE"
    nightloop(tmp_path, "init", "--url", guarded.url, "--no-look", *flags)
    drafted = load_study(tmp_path).settings.browser.model_dump(include=set(SETTINGS))
    assert drafted == SETTINGS | {"certificate": "any", "locale": "de-DE"}
    assert git(tmp_path, "check-ignore", ".env")
