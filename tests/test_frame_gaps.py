"""A slow WebGL game leaves the browser time for looks and input."""

from staging import attempt
from studies import game_test, page_study


def test_a_slow_frame_is_followed_by_a_gap_in_which_the_next_can_be_cancelled(
    tmp_path, ready_task_of
):
    holds = "gaps.length > 1 && Math.min(...gaps) > 55 && !ranThoughCancelled"
    browser = {"url": "http://127.0.0.1:{port}/heavy.html", "judge": {"js": holds}}
    page_study(tmp_path, game_test("pass"), browser=browser)
    outcome = attempt(ready_task_of(tmp_path), "game.press(0.5, 0.5)")
    assert (outcome.status, outcome.error) == ("pass", "")
