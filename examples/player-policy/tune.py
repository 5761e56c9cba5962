"""A coder that needs no key: it moves one of the policy's weights, at random."""

import ast
import json
import random
import re
import sys
from pathlib import Path

# The brief lists what has been tried, so each turn has other luck.
luck = random.Random(sys.stdin.read())
policy = Path("policy.py")
source = policy.read_text()
written = re.search(r"(?<=^WEIGHTS = )\{.*?\}", source, re.MULTILINE | re.DOTALL)[0]
weights = ast.literal_eval(written)
name = luck.choice(list(weights))
before = weights[name]
weights[name] = round(before + luck.choice([-1, 1]) * luck.uniform(0.5, 3), 1)
policy.write_text(source.replace(written, json.dumps(weights)))
print(f"Move the weight of {name} from {before:g} to {weights[name]:g}")
