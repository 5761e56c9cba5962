from lobby import open_the_slot


def test_round(page, game, vision, replies, secrets):
    open_the_slot(page, game, vision, secrets)
    game.press(0.905, 0.52)
    if replies.wait_for("**/api/spin")["bonus"]:
        vision.wait_for("bonus", timeout_ms=15000)
        game.press(0.46, 0.54)
    settled = replies.wait_for("**/api/settle", timeout_ms=15000)
    vision.wait_for("win" if settled["win"] else "loss")
