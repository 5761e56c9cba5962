"""Opt-in: one small night with each provider whose key is set. Each may spend 50 cents.

    NIGHTLOOP_TEST_KEYS=1 .venv/bin/pytest -k small_night

The report that it prints holds no key, and is meant for a bug tracker.
"""

import io
import json
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
from PIL import Image
from providers import FakeProvider, HttpError
from studies import ROOT, game_test, page_study
from test_model_coder import answer

from loop import api
from loop.kit.redaction import redact
from loop.models import KEY_VARIABLES
from loop.models.providers import SERVICES

KEYS = {name: os.environ[name] for name in KEY_VARIABLES if os.environ.get(name)}  # before conftest
SDKS = {"anthropic": "anthropic", "gemini": "google-genai", "openai": "openai"}
DRAFT = game_test(
    'vision.wait_for("waiting")', "game.press(0.2, 0.5)", 'vision.wait_for("over", timeout_ms=2000)'
)
PROMPT = '## waiting\nIt says "WAITING FOR YOU".\n## over\nIt says "ROUND OVER".\n'


def small_night(provider, folder):
    """Whether it was certified, and its report. The draft presses beside the game's one button."""
    limits = {"experiments": 3, "hours": 0.25, "usd": 0.5, "outage": 120}
    page_study(folder, DRAFT, PROMPT, attempts=2, goal={"pass_rate": 0.3}, limits=limits)
    address = os.environ.get(SERVICES[provider].url_variable, "").strip()
    lines = [
        f"Nightloop {version('nightloop')}, {SDKS[provider]} {version(SDKS[provider])}, "
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}",
        f"Address: {'another than the usual' if address else 'the usual'}",
    ]
    try:
        with patch.dict(os.environ, KEYS):
            summary = api.run(folder, coder=provider, vision=provider, workers=2, say=lines.append)
        is_certified = summary.certified
        lines.append(f"{summary.attempts} attempts, ${summary.usd:.3f}")
    except Exception as error:  # pytest's own account of it could show a key
        is_certified = False
        lines.append(f"{type(error).__name__}: {error}")
    private = [*KEYS.values(), address, address.partition("//")[2].partition("/")[0]]
    text = redact("\n".join(lines), [*filter(None, private)])
    text = text.replace(str(folder), "STUDY").replace(f"{Path.home()}/", "~/").replace("```", "'''")
    heading = f"### {provider}: {'certified' if is_certified else 'not certified'}"
    return is_certified, f"{heading}\n\n```\n{text}\n```"


@pytest.mark.skipif(not os.environ.get("NIGHTLOOP_TEST_KEYS"), reason="set NIGHTLOOP_TEST_KEYS=1")
@pytest.mark.parametrize("provider", SDKS)
def test_a_small_night_with_a_real_key(provider, tmp_path, capsys):
    if not SERVICES[provider].key_variable(KEYS):
        pytest.skip(f"{SERVICES[provider].keys[0]} is not set")
    if provider == "openai" and not find_spec("openai"):
        pytest.skip("the openai package is not installed")
    is_certified, report = small_night(provider, tmp_path)
    with capsys.disabled():
        print(f"\n\n{report}\n")
    if not is_certified:
        pytest.fail("see the report above", pytrace=False)


def test_the_opt_in_nights_report_success_and_failure_and_no_key():
    def works(seen):
        if "edits" in seen.schema["properties"]:
            return answer(("test_game.py", "0.2, 0.5", "0.85, 0.5"))
        _, green, blue = Image.open(io.BytesIO(seen.images[-1])).getpixel((5, 5))
        return json.dumps({"state": "over" if green > blue else "waiting"})

    def careless(seen):
        return HttpError(400, f"API key {seen.headers['x-goog-api-key']} is not valid")

    with (
        FakeProvider("anthropic", works) as claude,
        FakeProvider("gemini", careless, answers_trials=False) as gemini,
    ):
        env = os.environ | {
            "NIGHTLOOP_TEST_KEYS": "1",
            "ANTHROPIC_API_KEY": "planted-for-claude",
            "ANTHROPIC_BASE_URL": claude.base_url,
            "GEMINI_API_KEY": "planted-for-gemini",
            "GOOGLE_GEMINI_BASE_URL": gemini.base_url,
        }
        test = f"{__file__}::test_a_small_night_with_a_real_key"
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
        ran = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    said = ran.stdout + ran.stderr
    assert "### anthropic: certified" in said and "answered a trial question in" in said
    assert "### gemini: not certified" in said and "is not valid" in said
    assert "planted" not in said and gemini.base_url.removeprefix("http://") not in said
    assert ran.returncode == 1
