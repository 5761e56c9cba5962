"""Writes a handbook's sources, the same for the same seed."""

import random
from itertools import product
from pathlib import Path

PAGES, TERMS = 120, 480
SECTIONS = ("Guides", "Operations", "Reference", "Tutorials")
WORDS = ["".join(parts) for parts in product(("ba", "do", "ke", "li", "mu", "na", "ro"), repeat=4)]


def write_handbook(folder: Path, seed: int) -> None:
    rng = random.Random(seed)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    (folder / "pages").mkdir(parents=True)
    (folder / "glossary.txt").write_text("\n".join(rng.sample(WORDS, TERMS)))
    (folder / "search.wasm").write_bytes(rng.randbytes(1_500_000))
    for number in range(PAGES):
        lines = [f"title: {words(2).title()} & {number}", f"section: {rng.choice(SECTIONS)}"]
        for _ in range(2):
            lines += ["", f"# {words(3)}", "", f"{words(12)}, **{words(2)}** < {words(12)}s."]
        (folder / "pages" / f"page-{number:03}.md").write_text("\n".join(lines))
