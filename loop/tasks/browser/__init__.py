"""A Playwright test against a canvas game. Tests run in worker processes that hold no key."""
