"""Writes to standard output and error, whatever they are attached to."""

import io
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from pacbound.errors import FileError
from pacbound.render.formats import Screen
from pacbound.render.text import printable, without_commands


def write(chunks: Iterable[str]) -> None:
    """Print the answer. A reader that has gone away changes nothing, not even the exit code."""
    try:
        _send(sys.stdout, chunks)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise FileError(f"cannot write the output: {error.strerror}; send it elsewhere") from None


def use_utf8_for_files() -> None:
    """Make piped output UTF-8, so that the names in CSV and Markdown survive any locale."""
    is_unset = "PYTHONIOENCODING" not in os.environ
    if is_unset and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")


def tell(kind: str, message: str) -> None:
    """Print one line on standard error."""
    try:
        _send(sys.stderr, [without_commands(f"{kind}: {printable(message)}\n")])
    except OSError:
        return  # There is nowhere left to complain.


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def screen() -> Screen:
    """Return what standard output can show."""
    width = 80
    columns = os.environ.get("COLUMNS", "")
    if columns.isdecimal():
        width = int(columns)
    elif is_terminal(sys.stdout):
        width = os.get_terminal_size(sys.stdout.fileno()).columns or width
    return Screen(
        width=min(max(width, 30), 100),
        unicode="utf" in (getattr(sys.stdout, "encoding", None) or "").lower(),
        colour=is_terminal(sys.stdout) and not os.environ.get("NO_COLOR"),
    )


def _send(stream: TextIO | None, chunks: Iterable[str]) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        for chunk in chunks:
            stream.write(chunk.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # Python flushes once more as it exits, and would turn that failure into exit code 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
