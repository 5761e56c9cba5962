"""Finds where a page shows a secret, so that a screenshot can cover it."""

from collections.abc import Sequence

from playwright.sync_api import Locator, Page

from .canvas import live_frames
from .redaction import redact


def showing(page: Page, secrets: Sequence[str]) -> list[Locator]:
    found = []
    for frame in live_frames(page)[:6] if secrets else ():
        found += [frame.get_by_text(secret, exact=len(secret) < 5) for secret in secrets]
        fields = frame.locator("input:not([type=password]), textarea")
        values = fields.evaluate_all("all => all.map(e => e.value)")
        found += [fields.nth(n) for n, text in enumerate(values) if redact(text, secrets) != text]
    return found
