"""Does the demo's export fail on each bug of the practice slot, and pass each harmless change?

    nightloop demo DIR --layout N && nightloop promote DIR --to EXPORT
    python benchmarks/switches.py EXPORT

It runs the export as CI would, once for each switch, and exits 1 when one ends as it should not.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from export import site

from sandbox import BUGS, HARMLESS_CHANGES


def failure(export: Path, *fault: str) -> str | None:
    """The first line of the export's first failure."""
    env = {name: value for name, value in os.environ.items() if name != "NIGHTLOOP_SEED"}
    with site(export, *fault) as url, tempfile.TemporaryDirectory() as results:
        flags = "-qx", "-p", "no:cacheprovider", "--base-url", url, f"--output={results}"
        subprocess.run(
            [sys.executable, "-m", "pytest", *flags], cwd=export, env=env, capture_output=True
        )
        report = ElementTree.parse(Path(results, "junit.xml"))
    if error := report.findall(".//error"):
        sys.exit(f"the export could not be run: {error[0].get('message')}")
    failures = (found.get("message", "") for found in report.iter("failure"))
    return next((message.partition("\n")[0][:130] for message in failures), None)


def main(export: Path) -> None:
    wrong = []
    for switch in (*BUGS, *HARMLESS_CHANGES):
        said = failure(export, "--fault", switch)
        wrong += [switch] * (bool(said) != (switch in BUGS))
        print(f"{'WRONG' if switch in wrong else 'ok':<6}{switch}: {said or 'passed'}", flush=True)
    caught, passed = (len({*switches} - {*wrong}) for switches in (BUGS, HARMLESS_CHANGES))
    print(
        f"It caught {caught} of {len(BUGS)} bugs, and passed {passed} of {len(HARMLESS_CHANGES)}."
    )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
