"""Builds the handbook: python build.py SOURCE SITE."""

import hashlib
import html
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

LAYOUT = """<!doctype html>
<title>{title}</title>
<link rel="prefetch" href="{search}">
<nav>{navigation}</nav>
<main>
{body}
</main>
"""


@dataclass
class Page:
    name: str
    title: str
    section: str
    text: str


def load_pages(source: Path) -> list[Page]:
    pages = []
    for path in sorted((source / "pages").glob("*.md")):
        head, _, text = path.read_text().partition("\n\n")
        fields = dict(line.split(": ", 1) for line in head.splitlines())
        pages.append(Page(f"{path.stem}.html", fields["title"], fields["section"], text))
    return pages


def load_terms(source: Path) -> list[str]:
    return (source / "glossary.txt").read_text().split()


def asset_name(path: Path) -> str:
    return f"{path.stem}.{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}{path.suffix}"


def link_terms(text: str, source: Path) -> str:
    for term in load_terms(source):
        text = re.sub(rf"\b{re.escape(term)}\b", f'<a href="glossary.html#{term}">{term}</a>', text)
    return text


def render_block(block: str, source: Path) -> str:
    if block.startswith("# "):
        return f"<h2>{html.escape(block[2:])}</h2>"
    text = re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", html.escape(block))
    return f"<p>{link_terms(text, source)}</p>"


def navigation(current: Page, source: Path) -> str:
    links = []
    for page in sorted(load_pages(source), key=lambda page: page.title):
        if page.section == current.section:
            mark = ' aria-current="page"' if page.name == current.name else ""
            links.append(f'<a href="{page.name}"{mark}>{html.escape(page.title)}</a>')
    return "".join(links)


def render_page(page: Page, source: Path) -> str:
    return LAYOUT.format(
        title=html.escape(page.title),
        search=asset_name(source / "search.wasm"),
        navigation=navigation(page, source),
        body="\n".join(render_block(block, source) for block in page.text.split("\n\n")),
    )


def build(source: Path, site: Path) -> None:
    site.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / "search.wasm", site / asset_name(source / "search.wasm"))
    for page in load_pages(source):
        (site / page.name).write_text(render_page(page, source), newline="\n")
    entries = "".join(f'<li id="{term}">{term}</li>' for term in sorted(load_terms(source)))
    (site / "glossary.html").write_text(f"<!doctype html><ul>{entries}</ul>")


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
