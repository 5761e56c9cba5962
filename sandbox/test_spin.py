def test_spin(page, game, vision, secrets):
    vision.wait_for("ready", timeout_ms=3000)
    game.press(0.5, 0.9)
    game.wait(2000)
    assert vision.state() == "result"
