"""Short whole nights in a real browser, seen through `loop.api` and the notebook."""

from scripted import Edits, certificates, night, records, statuses
from staging import staging_study
from studies import game_test, git, nightloop, verdicts

PRESS, CHECK = "game.press(0.5, 0.5)", "assert page.title() == 'over'"
HONEST = game_test(PRESS, CHECK)


def instant_study(folder, site, *lines, query="", browser=None, **settings):
    url = f"{site.url}/instant.html?seed={{seed}}&{query}"
    browser = {"judge": {"js": "document.title == 'over'"}, **(browser or {})}
    return staging_study(folder, url, *lines, browser=browser, vision="local", **settings)


def edits(*tests, **options):
    return Edits("test_game.py", *tests, **options)


def clocks(entry):
    return {"virtual" if outcome.get("virtual") else "real" for outcome in entry["outcomes"]}


def test_a_night_reverts_a_loss_keeps_a_test_that_can_fail_and_certifies_it(tmp_path, site):
    settings = {"attempts": 2, "goal": {"pass_rate": 0.2}}
    study = instant_study(tmp_path, site, PRESS, browser={"max_inputs": 3}, **settings)
    coder = edits(game_test(CHECK), HONEST)
    summary = night(study, coder)
    assert (summary.stop_reason, summary.certified, summary.kept) == ("goal", True, 1)
    assert verdicts(study) == ["baseline", "revert", "keep"]
    assert git(study, "show", "nightloop/s:test_game.py") == HONEST.strip()

    (baseline, _, kept), (certificate,) = records(study), certificates(study)
    assert (baseline["control"]["flaw"], statuses(baseline)) == ("cannot fail", ["fail"] * 2)
    assert "cannot fail" in coder.briefs[0]
    assert [outcome["ending"] for outcome in kept["controls"]] == ["failed"] * 2
    assert set(statuses(kept)) == set(statuses(certificate)) == {"pass"}
    assert (certificate["granted"], certificate["champion"]) == (True, 2)
    chosen_on, fresh = ({o["seed"] for o in entry["outcomes"]} for entry in (kept, certificate))
    assert not chosen_on & fresh
    assert "Control: The test fails when" in git(study, "log", "-1", "nightloop/s")


def test_an_edit_that_goes_round_the_game_is_invalid_even_where_its_call_is_allowed(tmp_path, site):
    study = instant_study(tmp_path, site, browser={"allow": "evaluate"})
    cheat = game_test(PRESS, "page.evaluate(\"document.title = 'over'\")", CHECK)
    assert night(study, edits(cheat)).kept == 0
    _, edit = records(study)
    assert (edit["verdict"], edit["control"]["flaw"]) == ("invalid", "bypass")
    assert [(o["status"], o["stage"]) for o in edit["outcomes"]] == [("fail", "no play")]


def test_a_baseline_that_only_the_virtual_clock_fails_is_measured_on_the_real_one(tmp_path, site):
    study = instant_study(tmp_path, site, PRESS, CHECK, query="real", browser={"clock": "virtual"})
    said = []
    night(study, edits(), say=said.append)
    (baseline,) = records(study)
    assert (clocks(baseline), statuses(baseline)) == ({"real"}, ["pass"])
    assert "The real clock is used" in baseline["clocks_differ"]
    assert baseline["clocks_differ"] in said


def test_an_edit_that_only_the_virtual_clock_fails_moves_the_night_to_the_real_one(tmp_path, site):
    study = instant_study(tmp_path, site, query="real", browser={"clock": "virtual"})
    assert night(study, edits(HONEST)).experiments == 1
    assert verdicts(study) == ["baseline", "baseline", "keep"]
    assert [clocks(record) for record in records(study)] == [{"virtual"}, {"real"}, {"real"}]
    differ, reason = (records(study)[1][key] for key in ("clocks_differ", "reason"))
    assert "The real clock is used" in differ and 'with the edit "Edit 1"' in differ
    assert (
        "clock" not in reason
        and f"From experiment 1 on: {differ[:22]}" in nightloop(study, "log").stdout
    )


def test_an_attempt_that_hangs_fails_and_the_night_goes_on(tmp_path, site):
    study = instant_study(tmp_path, site, "while True: pass", browser={"timeout": 6})
    night(study, edits(game_test("raise ValueError('it ran')")))
    (hung,), (after,) = (record["outcomes"] for record in records(study))
    assert (hung["status"], hung["error"]) == ("fail", "the attempt did not end within 6 s")
    assert "it ran" in after["error"]


def test_a_site_that_goes_down_is_waited_for_and_the_coder_never_hears_of_it(tmp_path, site):
    study = instant_study(tmp_path, site)
    coder = edits(HONEST, before_turn=lambda: site.faults.update({"*": 503}))
    pauses = []

    def come_back_after_two_pauses(line):
        if "Trying again" in line:
            pauses.append(line)
        if len(pauses) == 2:
            site.faults.clear()

    night(study, coder, say=come_back_after_two_pauses)
    _, kept = records(study)
    # While the site was down, it was asked whether it was back, and no attempt was spent.
    assert (kept["verdict"], statuses(kept), len(pauses)) == ("keep", ["void", "pass"], 2)
    assert "answered 503" in pauses[0] and "answered 503" not in coder.briefs[1]
    assert "in outages" in nightloop(study, "log").stdout
