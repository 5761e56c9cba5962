from lobby import open_the_slot


def test_paytable(page, game, vision, replies, secrets):
    open_the_slot(page, game, vision, secrets)
    game.press(0.115, 0.946)
    vision.wait_for("paytable")
    five_in_a_row = 4 * max(replies.last("**/api/open")["pays"])
    assert f"{five_in_a_row}x" in vision.text().lower()
    game.press(0.82, 0.19)
    vision.wait_for("ready")
