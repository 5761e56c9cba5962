"""The entry point. It looks at the system first, since the imports fail on Windows."""

import sys

from loop.errors import EnvironmentFailure


def main() -> None:
    if sys.platform == "win32":
        print("Nightloop does not run on Windows itself. Use WSL: wsl --install", file=sys.stderr)
        sys.exit(EnvironmentFailure.exit_status)
    from loop import cli

    cli.main()


if __name__ == "__main__":
    main()
