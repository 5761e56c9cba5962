from lobby import open_the_slot

BET = (0.51, 0.9, 0.63, 0.99)
LESS, MORE = (0.492, 0.946), (0.655, 0.946)


def test_bet(page, game, vision, replies, secrets):
    open_the_slot(page, game, vision, secrets)
    table = replies.last("**/api/open")
    for button, level in (MORE, 1), (MORE, 2), (LESS, 1):
        game.press(*button)
        assert vision.number(BET) == table["bets"][level]
    game.press(0.905, 0.52)
    assert replies.wait_for("**/api/spin")["balance"] == table["balance"] - table["bets"][1]
