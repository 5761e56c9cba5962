"""Starts the server, sends it one busy second, and fails if it was too slow."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import quantiles

from server import PHOTOS, photo

REQUESTS, BUDGET_MS = 100, 300


def get(port: int, number: int, due: float) -> float:
    """Milliseconds since the request was due, so that time in any queue counts."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", f"/photos/{number}")
        if connection.getresponse().read() != photo(number):
            raise ValueError(f"photo {number} came back wrong")
    return (time.monotonic() - due) * 1000


def send_load(port: int, seed: int) -> list[float]:
    popularity = [1 / rank for rank in range(1, PHOTOS + 1)]
    numbers = random.Random(seed).choices(range(PHOTOS), popularity, k=REQUESTS)
    started, replies = time.monotonic(), []
    with ThreadPoolExecutor(REQUESTS) as clients:
        for index, number in enumerate(numbers):
            due = started + index / REQUESTS
            time.sleep(max(0, due - time.monotonic()))
            replies.append(clients.submit(get, port, number, due))
    return [reply.result() for reply in replies]


def main() -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "server.py"], stdin=pipe, stdout=pipe) as server:
        assert server.stdout
        if not (port := server.stdout.readline()):
            sys.exit(1)  # the server has said why
        latencies = send_load(int(port), int(os.environ.get("NIGHTLOOP_SEED", "0")))
        heap, hits = map(int, server.communicate()[0].split())
    percentiles = quantiles(latencies, n=100)
    p50, p95 = percentiles[49], percentiles[94]
    print(f"METRIC heap_mb={heap / 1e6:.2f}")
    print(f"METRIC p50_ms={p50:.1f}")
    print(f"METRIC p95_ms={p95:.1f}")
    print(f"METRIC cache_hit_rate={hits / REQUESTS:.2f}")
    if p95 > BUDGET_MS:
        sys.exit(f"p95 latency is {p95:.0f} ms, over the budget of {BUDGET_MS} ms")


if __name__ == "__main__":
    main()
