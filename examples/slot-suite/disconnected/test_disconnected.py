from lobby import open_the_slot

BALANCE = (0.23, 0.9, 0.38, 0.99)


def test_disconnected(page, game, vision, secrets):
    open_the_slot(page, game, vision, secrets)
    balance = vision.number(BALANCE)
    page.context.set_offline(True)
    game.press(0.905, 0.52)
    vision.wait_for("disconnected")
    assert vision.number(BALANCE) == balance
