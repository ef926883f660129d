"""The command line: parse, call, print, exit."""

import sys
from typing import NoReturn

FAULT, INTERRUPTED = 70, 130


def main() -> NoReturn:
    """Python's own exit code for a crash is 1, which would read as the verdict `fail`."""
    try:
        from pacbound.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    except Exception:
        import traceback

        traceback.print_exc()
        print("pacbound: this is a fault in pacbound, not a verdict", file=sys.stderr)
        code = FAULT
    sys.exit(code)
