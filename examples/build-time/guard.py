"""Fails unless two handbooks build to the sites that were recorded for them."""

import hashlib
import sys

from measure import timed_build

RECORDED = {
    1: "61038977a60077dc72d3c27e7dbf28f7af360dfa81f723ea2821c463b06eb871",
    2: "af94c1a35e980d662d331d82639d1a3c0d9e48431a51c5783a2e41534e7cf853",
}


def site_digest(seed: int) -> str:
    digest = hashlib.sha256()
    for name, content in timed_build(seed)[1].items():
        digest.update(f"{name} {len(content)}\n".encode() + content)
    return digest.hexdigest()


if __name__ == "__main__":
    for seed, recorded in RECORDED.items():
        if (found := site_digest(seed)) != recorded:
            sys.exit(f"the site built from handbook {seed} has changed: its digest is {found}")
