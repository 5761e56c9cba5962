"""`confine` holds a browser test, and the browser too."""

import os
import pickle
from decimal import Decimal

import numpy as np
import pytest
from staging import PLAY, attempt, staging_study
from studies import PAGES, game_test, needs_landlock, nightloop, page_study, write

from loop.browser.messages import read_values
from loop.records import Outcome

TRYING = """
import socket
def worked(tries, **names):
    for name, code in tries.items():
        try:
            exec(code, {"socket": socket, **names})
            yield name
        except Exception:
            pass
"""
FORM = """<input type=file onchange="this.files[0].text().then(text => document.title = text)">
<a href=/round.json download>Save</a>"""


def what_works(ready, tries):
    line = f"raise ValueError(' '.join(worked({tries!r}, page=page)))"
    return {*attempt(ready, line, top=TRYING).error.removeprefix("ValueError:").split()}


def reading(file):
    return f"page.goto('file://{file}'); assert 'canary' in page.content()"


@needs_landlock
@pytest.mark.parametrize("confine", [True, False])
def test_neither_a_test_nor_its_browser_reaches_the_users_files(
    tmp_path, site, ready_task_of, confine
):
    study = staging_study(tmp_path / "s", f"{site.url}/game.html", confine=confine)
    write(tmp_path, {"canary.txt": "canary", "s/.env": "A=canary"})
    site.pages["/form"], canary = FORM, tmp_path / "canary.txt"
    form = f"page.goto('{site.url}/form'); page.set_default_timeout(3000)\n"
    tries = {
        "own": "open('note', 'w'); page.screenshot(path='shot.png')",
        "read": f"open('{canary}')",
        "dotenv": f"open('{study}/.env')",
        "write": f"open('{tmp_path}/written', 'w')",
        "socket": f"socket.create_connection({site.server_address}).close()",
        "upload": f"{form}page.set_input_files('input', '{canary}')\n"
        "page.wait_for_function('document.title == `canary`')",
        "download": f"{form}with page.expect_download() as got: page.click('a')\n"
        f"got.value.save_as('{tmp_path}/saved')",
        "file": reading(canary),
    }
    ready = ready_task_of(study)
    assert what_works(ready, tries) == ({"own"} if confine else {*tries})
    assert [(tmp_path / name).exists() for name in ("written", "saved")] == [not confine] * 2
    assert attempt(ready, PLAY).status == "pass"


@needs_landlock
def test_a_site_of_files_opens_and_the_checkout_around_it_keeps_its_secrets(
    tmp_path, ready_task_of
):
    write(tmp_path, {"game.html": (PAGES / "game.html").read_text(), "art.txt": "canary"})
    staging_study(tmp_path, f"file://{tmp_path}/game.html", confine=True)
    write(tmp_path, {".env": "A=canary"})
    tries = {name: f"open('{tmp_path}/{name}')" for name in (".env", ".git/HEAD")}
    tries["art"] = reading(tmp_path / "art.txt")
    assert what_works(ready_task_of(tmp_path), tries) == {"art"}


@needs_landlock
def test_a_confined_test_imports_the_studys_helpers_and_leaves_traces(tmp_path):
    test = "import helper\n" + game_test("assert not helper.NAME")
    page_study(tmp_path, test, browser={"trace": True}, confine=True)
    write(tmp_path, {"helper.py": "NAME = 'from the helper'"})
    assert "from the helper" in nightloop(tmp_path, "check", "--attempts", 1, status=1).stdout
    assert list(tmp_path.glob(".git/nightloop/s/traces/*.zip"))


@needs_landlock
def test_a_worker_cannot_have_its_parent_run_code(tmp_path, site, ready_task_of):
    ready = ready_task_of(staging_study(tmp_path / "s", f"{site.url}/game.html", confine=True))
    top = f"""import os, sys
from multiprocessing.connection import Connection
class Folder:
    def __reduce__(self): return os.mkdir, ("{tmp_path}/made",)
"""
    outcome = attempt(ready, "Connection(os.dup(int(sys.argv[1]))).send(Folder())", top=top)
    assert "sent what it may not" in outcome.error and not (tmp_path / "made").exists()


def test_plain_values_cross_from_a_worker_and_nothing_else_does():
    values = [Outcome(1, "pass"), {Decimal(1)}, np.float64(1), np.True_]
    assert read_values(pickle.dumps(values)) == values
    for thing in (os.mkdir, read_values, pickle.Unpickler):
        with pytest.raises(pickle.UnpicklingError):
            read_values(pickle.dumps(thing))
