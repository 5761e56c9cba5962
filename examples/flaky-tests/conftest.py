"""Each CI run has its own order of tests and its own data, and its seed replays them."""

import os
import random

import pytest

SEED = os.environ.get("NIGHTLOOP_SEED", "0")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: random.Random(f"order {SEED} {item.name}").random())


def pytest_runtest_setup(item: pytest.Item) -> None:
    random.seed(f"data {SEED} {item.name}")
