import subprocess
import sys

from studies import write

TWO_ATTEMPTS = """
import sys
from pathlib import Path
from loop.tasks.browser.runner import run_test
study = Path.cwd()
sys.path.append(str(study / ".venv/lib/site-packages"))
print("errors:", [run_test(study, "test_a.py", {}, [study]).error for _ in range(2)])
"""


def test_libraries_in_a_virtual_environment_inside_the_study_load_only_once(tmp_path):
    once = "import sys\nassert not hasattr(sys, 'loaded')\nsys.loaded = True\n"
    test = "import once\ndef test_a(): pass\n"
    write(tmp_path, {".venv/lib/site-packages/once.py": once, "test_a.py": test})
    output = subprocess.check_output([sys.executable, "-c", TWO_ATTEMPTS], cwd=tmp_path, text=True)
    assert "errors: ['', '']" in output
