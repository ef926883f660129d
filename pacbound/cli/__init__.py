"""The command line: parse, call, print, exit."""

import gc
import sys
from typing import NoReturn

FAULT, INTERRUPTED = 70, 130


def main() -> NoReturn:
    """Run the command line, and exit with its code.

    A crash exits with 70, as Python's own 1 would read as the verdict `fail`.
    """
    # Imports and rows make many objects and few cycles; looking for cycles costs a tenth of a run.
    gc.set_threshold(100_000)
    try:
        from pacbound.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    except Exception:
        import traceback

        from pacbound.render.text import without_commands

        print(without_commands(traceback.format_exc()), end="", file=sys.stderr)
        print("pacbound: this is a fault in pacbound, not a verdict", file=sys.stderr)
        code = FAULT
    gc.freeze()
    sys.exit(code)
