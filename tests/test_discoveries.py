"""The practice site's discoveries, one at a time, each on top of all the earlier ones."""

import pytest
from studies import nightloop_json, scripted_coder

from loop.preflight.scaffold import write_demo

STEPS = [
    "login",
    "banner",
    "game",
    "intro",
    "focus",
    "held press",
    "spin button",
    "wait",
    "ready is not result",
    "bonus",
]


def version(known):
    def press(x, y):
        held = f"game.press({x}, {y})"
        return held if "held press" in known else f"click(page, {x}, {y})"

    steps = {
        "login": [
            'page.get_by_label("Username").fill(secrets["username"])',
            'page.get_by_label("Password").fill(secrets["password"])',
            'page.get_by_role("button", name="Sign in").click()',
        ],
        "banner": ['page.get_by_role("button", name="Reject optional").click()'],
        "game": ['page.get_by_role("link", name="Reef Riches").click()'],
        "intro": ['vision.wait_for("intro")', press(0.5, 0.81)],
        "focus": [press(0.5, 0.81)],
    }
    lines = [line for step, code in steps.items() if step in known for line in code]
    lines += ['vision.wait_for("ready", timeout_ms=3000)']
    lines += [press(0.905, 0.52) if "spin button" in known else press(0.5, 0.9)]
    lines += ["game.wait(3000)"] if "wait" in known else []
    if "bonus" in known:
        lines += [
            'if vision.state() == "bonus":',
            "    game.press(0.46, 0.53)",
            "    game.wait(1500)",
        ]
    sure = "ready is not result" in known
    lines += ['assert vision.state() == "result"' if sure else 'assert vision.state() == "ready"']
    results = '"YOU WON" or "NO WIN THIS TIME"'
    states = {
        "intro": '"CONTINUE"',
        "ready": '"PRESS TO SPIN"' + ("" if sure else f" or {results}"),
        **({"result": results} if sure else {}),
        **({"bonus": '"PICK A FISH"'} if "bonus" in known else {}),
    }
    prompt = "".join(f"## {name}\nIt says {words}.\n" for name, words in states.items())
    click = (
        "def click(page, x, y):\n"
        '    box = page.frame_locator("iframe").locator("canvas").bounding_box()\n'
        '    page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])\n'
    )
    body = "".join(f"    {line}\n" for line in lines)
    test = f"{click}def test_spin(page, game, vision, secrets):\n{body}"
    return (
        f"cat >sandbox/test_spin.py <<'END'\n{test}END\n"
        f"cat >vision-prompt.md <<'END'\n{prompt}END\necho 'Find: {known[-1]}'"
    )


@pytest.mark.slow
def test_the_story_ends_certified_though_some_steps_tie(tmp_path):
    study = write_demo(tmp_path / "demo", layout=0)
    turns = [version(STEPS[: count + 1]) for count in range(len(STEPS))]
    coder = scripted_coder(tmp_path / "coder", *turns)
    summary = nightloop_json(study, "run", "--coder", coder, "--experiments", len(STEPS))
    log = {row["summary"].removeprefix("Find: "): row for row in nightloop_json(study, "log")}
    assert summary["certified"]
    assert "tie" in log["focus"]["reason"]
    # It plays the round, and takes the screen before it for a result.
    assert (log["wait"]["passes"], "cannot fail" in log["wait"]["reason"]) == (0, True)
    assert [log[step]["verdict"] for step in ("login", "game", "bonus")] == ["keep"] * 3
