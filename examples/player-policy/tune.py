"""A coder that needs no key: it moves one of the policy's weights, in a way not yet tried."""

import ast
import json
import re
import sys
from itertools import product
from pathlib import Path

brief, policy = sys.stdin.read(), Path("policy.py")
source = policy.read_text()
written = re.search(r"(?<=^WEIGHTS = )\{.*?\}", source, re.MULTILINE | re.DOTALL)[0]
weights = ast.literal_eval(written)
least_used = sorted(weights, key=lambda name: abs(weights[name]))
for size, name, sign in product([2, 0.5], least_used, [1, -1]):
    moved = weights[name] + sign * size
    summary = f"Move the weight of {name} from {weights[name]:.1f} to {moved:.1f}"
    if summary not in brief:  # which lists the earlier experiments
        policy.write_text(source.replace(written, json.dumps(weights | {name: moved})))
        print(summary)
        break
