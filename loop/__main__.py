"""The entry point. It looks at the system first, since the imports fail on Windows."""

import atexit
import gc
import sys

from loop.errors import EnvironmentFailure


def main() -> None:
    if sys.platform == "win32":
        print("Nightloop does not run on Windows itself. Use WSL: wsl --install", file=sys.stderr)
        sys.exit(EnvironmentFailure.exit_status)
    atexit.register(gc.freeze)  # or Python searches every object for garbage as it exits
    from loop import cli

    cli.main()


if __name__ == "__main__":
    main()
