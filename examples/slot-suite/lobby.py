def open_the_slot(page, game, vision, secrets):
    """From the sign-in page to reels that wait for a spin."""
    page.get_by_label("Username").fill(secrets["username"])
    page.get_by_label("Password").fill(secrets["password"])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Reject optional").click()
    page.get_by_role("link", name="Reef Riches").click()
    vision.wait_for("intro", timeout_ms=20000)
    for _ in range(3):  # the first press may only take focus
        game.press(0.5, 0.81)
        game.wait(400)
        if vision.state() != "intro":
            break
    vision.wait_for("ready")
