"""Plants bugs in a copy of shop.py, and fails unless the tests catch each one."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from run_tests import run_tests

BUGS = {
    "a delivery replaces the stock": ("self.available(name) + count", "count"),
    "shipping leaves the stock as it was": ("-= count", "-= 0"),
    "the last item cannot be shipped": ("count > self", "count >= self"),
    "too much can be shipped": ("raise OutOfStock(name)", "return"),
    "an unknown product is in stock": ("get(name, 0)", "get(name, 1)"),
    "small orders ship free": ("goods + SHIPPING", "goods"),
    "an order of $50 pays for shipping": ("goods >= FREE", "goods > FREE"),
    "a discount rounds up": ("percent) // 100", "percent) // 100 + 1"),
    "tags of either product count as shared": ("tags & second", "tags | second"),
    "a shared tag is lost": ("second.tags)", "second.tags)[:1]"),
    "a label drops a zero": (":02}", "}"),
}


def main(folder: Path) -> None:
    for name in ("shop.py", "test_shop.py", "conftest.py", "pytest.ini"):
        shutil.copy(Path(__file__).with_name(name), folder)
    # On a seed that fails anyway, a flake would pass for a catch.
    seed = next((seed for seed in range(20) if run_tests(folder, seed).returncode == 0), None)
    if seed is None:
        sys.exit("the tests pass on none of 20 seeds")
    source = (folder / "shop.py").read_text()
    for bug, (right, wrong) in BUGS.items():
        if source.count(right) != 1:
            sys.exit(f"shop.py has changed, so this bug cannot be planted: {bug}")
        (folder / "shop.py").write_text(source.replace(right, wrong))
        if run_tests(folder, seed).returncode != 1:
            sys.exit(f"no test fails when {bug}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
