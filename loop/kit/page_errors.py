"""What goes wrong in a page and its frames."""

from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Page, Request, Response


class PageErrors:
    def __init__(self, page: Page) -> None:
        self.errors: list[str] = []
        self.faults: list[str] = []  # those of them that point to a bug in the game
        page.on("pageerror", lambda error: self.fault(f"page error: {error.message}"))
        page.on("crash", lambda _: self.fault("the page crashed"))
        page.on("console", self._on_console)
        page.context.on("response", self._on_response)
        page.context.on("requestfailed", self._on_failure)

    def fault(self, words: str) -> None:
        self.errors.append(words)
        self.faults.append(words)

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(f"console error: {message.text}")

    def _on_response(self, response: Response) -> None:
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self.errors.append(reply_line(response))

    def _on_failure(self, request: Request) -> None:
        if "ABORTED" not in (reason := request.failure or ""):  # as when a page is left
            words = f"{request.method} {place_of(request.url)} failed: {reason}"
            if request.is_navigation_request():  # some games leave for their author's site
                self.errors.insert(0, f"a page or frame went away: {words}")
            else:
                self.errors.append(words)


def reply_line(response: Response) -> str:
    return f"{response.request.method} {place_of(response.url)} answered {response.status}"


def place_of(url: str) -> str:
    """Without the query, which holds tokens, and the port, which changes from night to night."""
    parts = urlsplit(url)
    route = f"#{parts.fragment}" if parts.fragment.startswith("/") else ""
    return f"{parts.hostname or ''}{parts.path}{route}"
