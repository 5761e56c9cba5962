"""The manual stays whole and current."""

import re
import runpy
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from studies import ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))
READMES = [ROOT / folder / "README.md" for folder in ("", "examples", "experiments", "sandbox")]
PAGES = [*READMES, *MANUAL]


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The headings of a page, spelled as GitHub spells their anchors."""
    tokens = blocks(page)
    headings = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page):
    for block in blocks(page):
        for token in [block, *(block.children or [])]:
            if token.type.startswith("html"):
                yield from re.findall(r'(?:href|src)="([^"]+)"', token.content)
            elif address := token.attrs.get("href") or token.attrs.get("src"):
                yield address


def is_broken(link, page):
    address = urlsplit(link)
    if address.scheme:
        return False
    target = page.parent / unquote(address.path) if address.path else page
    if not target.exists():
        return True
    return bool(address.fragment) and address.fragment not in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if is_broken(link, page)] == []


def test_the_readme_lists_every_page():
    linked = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in linked] == []


def test_the_source_names_only_pages_that_exist():
    folders = ["loop", "sandbox", "benchmarks", "scripts", "tests"]
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = {n for path in sources for n in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/command_reference.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["current_page"](), "Run python scripts/command_reference.py"
