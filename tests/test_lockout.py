"""Somebody else's site is left alone once it has said no, and other hosts are never reached."""

import json

import pytest
from staging import FORM, PASSWORD, PLAY, SESSION, SIGN_IN, Staging, attempt, staging_study
from studies import git, nightloop, scripted_coder, write

from loop.browser.site import Site
from loop.errors import SiteRefused
from loop.run.wiring import default_workers
from loop.study.program import load_study

CAREFUL = {"careful": True, "secrets": {"word": "${WORD}"}}
GUESS = SIGN_IN.replace('secrets["word"]', '"a guess"')


@pytest.fixture
def careful(tmp_path, site, ready_task_of, monkeypatch):
    monkeypatch.setenv("WORD", PASSWORD)
    return ready_task_of(staging_study(tmp_path, site.url, browser=CAREFUL))


def test_away_from_loopback_one_worker_visits(tmp_path):
    places = "https://game.invalid/", "http://127.0.0.1:1/"
    studies = (load_study(staging_study(tmp_path / str(n), u)) for n, u in enumerate(places))
    assert [default_workers(study) == 1 for study in studies] == [True, False]


def test_a_site_owns_the_hosts_beside_it():
    owned = Site("https://www.game.invalid/").owns
    assert owned("https://api.game.invalid/x") and owned("https://game.invalid")
    assert not (owned("https://ads.invalid/") or owned("https://endgame.invalid/"))
    assert not Site("https://game.co.uk/").owns("https://ads.co.uk/")


def test_three_rejected_logins_in_a_row_end_all_visits(careful, site):
    unsent = 'page.locator("input").fill("typed, never sent")'
    for line in (GUESS, GUESS, SIGN_IN, GUESS, unsent, GUESS):
        assert attempt(careful, line).status == "fail"
    for _ in range(2):
        with pytest.raises(SiteRefused, match="rejected 3 sign-ins"):
            attempt(careful, GUESS)
    assert len(site.logins) == 6


def test_a_login_that_is_down_rejects_nobody(careful, site):
    site.faults["/login"] = 503
    assert [attempt(careful, SIGN_IN).status for _ in range(3)] == ["fail"] * 3


def test_what_follows_a_good_login_is_no_login(tmp_path, site, ready_task_of):
    site.pages["/"] = (
        "<input type=password><button onclick=\"fetch('/plain?word=demo').then(() => "
        "[1, 2, 3].map((n) => fetch('/plain?mode=demo&' + n))); previousSibling.remove()\">Go"
    )
    ready = ready_task_of(staging_study(tmp_path, site.url, browser={"careful": True}))
    lines = GUESS.replace("a guess", "demo"), "page.wait_for_timeout(500)", "page.reload()"
    assert "without sending any input" in attempt(ready, *lines).error


@pytest.mark.slow
def test_a_rejected_login_counts_though_the_attempt_never_ends(careful, site):
    dies = GUESS, "page.wait_for_timeout(100)", "os._exit(1)"
    with pytest.raises(SiteRefused, match="rejected 3 sign-ins"):
        for _ in range(3):
            attempt(careful, *dies, top="import os\n")


def test_a_test_that_guesses_in_a_loop_is_cut_off(careful, site):
    site.pages["/"] = (
        "<input type=password><button onclick=\"fetch('/login', {method: 'POST', body: "
        'new URLSearchParams({word: previousSibling.value})})">Go</button>'
    )
    with pytest.raises(SiteRefused, match="rejected"):
        attempt(careful, f"for _ in range(8): {GUESS}; page.wait_for_timeout(200)")
    assert len(site.logins) <= 4


def test_a_captcha_ends_the_run_and_a_badge_does_not(careful, site):
    box = '<div class="{}" style="height: 70px">{}</div>'
    site.pages["/"] = FORM + box.format("grecaptcha-badge", "protected by reCAPTCHA")
    assert attempt(careful, "pass").status == "fail"
    site.pages["/"] = FORM + box.format("h-captcha", "")
    with pytest.raises(SiteRefused, match="shows a CAPTCHA"):
        attempt(careful, "pass")


def test_a_429_ends_the_run_at_once(tmp_path, site):
    site.faults["/round.json"] = 429
    url, browser = f"{site.url}/game.html", {"careful": True}
    staging_study(tmp_path, url, PLAY, PLAY, browser=browser, attempts=5, coder="command:true")
    assert "too many requests" in nightloop(tmp_path, "run", status=3).stderr
    assert site.requests.count("/round.json") == 1


@pytest.mark.slow
def test_a_saved_session_replaces_the_login_and_stays_private(tmp_path, site, ready_task_of):
    browser = {"storage_state": "auth.json"}
    leak = "raise ValueError(page.context.cookies())"
    study = staging_study(tmp_path / "s", site.url, "game.look()", leak, browser=browser)
    assert "program.md:7: auth.json: No such" in nightloop(study, "brief", status=2).stderr
    cookie = {"name": "id", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    write(study, {"auth.json": json.dumps({"cookies": [cookie], "origins": []})})
    coder = scripted_coder(tmp_path / "c", "ls")
    nightloop(study, "run", "--coder", coder, "--experiments", 1)
    written = git(study, "log", "-p", "main..nightloop/s") + (tmp_path / "c/brief-1").read_text()
    assert "canvas visible" in written and "<secret>" in written
    assert not (SESSION in written or "auth.json" in written or site.logins)

    site.pages["/"] = FORM
    ready = ready_task_of(study)
    with pytest.raises(SiteRefused, match="storage_state has expired"):
        for _ in range(3):
            attempt(ready, "pass")


@pytest.mark.parametrize("told_apart_by", ["host", "port"])
def test_allow_hosts_holds_for_redirects_and_websockets(
    tmp_path, site, ready_task_of, monkeypatch, told_apart_by
):
    with Staging() as allowed, Staging() as barred:
        places = [allowed.place, barred.place]
        listed = [site.place, allowed.place]
        if told_apart_by == "host":
            places = [
                p.replace("127.0.0.1", f"{n}.localhost") for n, p in zip("ab", places, strict=True)
            ]
            listed = ["a.localhost"]
        site.pages["/"] = "".join(
            f"<iframe src='/go?http://{place}/redirect'></iframe><img src='http://{place}/image'>"
            f"<script>new WebSocket('ws://{place}/socket')</script>"
            for place in places
        )
        ready = ready_task_of(staging_study(tmp_path, site.url, browser={"allow_hosts": listed}))
        assert attempt(ready, "page.wait_for_timeout(500)").status == "fail"
    assert (sorted(allowed.requests), barred.requests) == (["/image", "/redirect", "/socket"], [])
