def test_play(game):
    before = game.look()
    game.press(0.5, 0.5)
    game.wait(1000)
    assert game.changed(before)
