"""Runs a call that writes pictures or reports. After an error, no earlier pass is left in them."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pacbound import saving
from pacbound.errors import InputError, PacboundError
from pacbound.options.option import Flag
from pacbound.readers.paths import is_several, would_find
from pacbound.render.formats import render
from pacbound.render.plot import picture, picture_format
from pacbound.results.chart import Chart
from pacbound.results.record import Record
from pacbound.results.reports import ErrorReport

Inputs = Sequence[tuple[Flag, str]]

# What shows that a file is a report of ours, in each format.
_OURS = re.compile(
    rb'"command": "gate"|<testsuites name="pacbound"|'
    rb"\*\*(PASS|FAIL|INCONCLUSIVE|No verdict)|A pacbound report"
)


def check(outputs: Mapping[Flag, str], inputs: Inputs) -> None:
    """Refuse a hopeless path before the work, and one that is or would become an input."""
    files = [os.path.realpath(path) for path in outputs.values() if not saving.is_stream(path)]
    if len(set(files)) < len(files):
        raise InputError("two reports have the same path; give each its own")
    for flag, path in outputs.items():
        saving.check_writable(path, str(flag))
        if not saving.is_stream(path) and any(_is_read(path, *read) for read in inputs):
            raise InputError(f"{flag} {path}: this file is an input, or among them; name another")
        if flag.writes == "plot":
            picture_format(path)


def write(outputs: Mapping[Flag, str], record: Record, chart: Chart | None) -> None:
    for flag, path in outputs.items():
        if flag.writes == "plot":
            saving.save(path, picture(record, chart, picture_format(path)))
        else:
            save = saving.append if flag.writes == "markdown" else saving.save
            save(path, render(record, str(flag.writes)).encode())


def write_error(
    outputs: Mapping[Flag, str], inputs: Inputs | None, command: str, message: str
) -> None:
    """Where the inputs are not known, any file but a report of ours may be one, and is left."""
    report = ErrorReport(
        command=command, verdict=None, statement=f"No verdict: {message}", error=message
    )
    for flag, path in outputs.items():
        # The first error is the one to tell, so a report that cannot be written is passed over.
        with suppress(PacboundError, OSError):
            is_there = os.path.isfile(path) and not saving.is_stream(path)
            is_foreign = inputs is None and is_there and not _is_ours(path)
            if not is_foreign and (is_there or flag.writes != "plot"):
                check({flag: path}, inputs or ())
                write({flag: path}, report, None)


def _is_ours(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(2**20)
    return not start or bool(_OURS.search(start))


def _is_read(path: str, flag: Flag, read: str) -> bool:
    if flag.name in ("file", "files", "baseline") and is_several(read):
        return would_find(read, path)
    return os.path.realpath(path) == os.path.realpath(read)
