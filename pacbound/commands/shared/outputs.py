"""Runs a call that writes pictures or reports. After an error, no earlier pass is left in them."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from pacbound import saving
from pacbound.errors import InputError, PacboundError
from pacbound.options.option import Flag
from pacbound.readers.paths import expand
from pacbound.render.formats import render
from pacbound.render.plot import picture, picture_format
from pacbound.results.chart import Chart
from pacbound.results.record import Record
from pacbound.results.reports import ErrorReport


def check(outputs: Mapping[Flag, str], inputs: Iterable[str]) -> None:
    """Refuse a hopeless path before the work, and one that would replace an input."""
    files = [os.path.realpath(path) for path in outputs.values() if not saving.is_stream(path)]
    if len(set(files)) < len(files):
        raise InputError("two reports have the same path; give each its own")
    taken = _files(inputs)
    for flag, path in outputs.items():
        saving.check_writable(path, str(flag))
        if os.path.realpath(path) in taken and not saving.is_stream(path):
            raise InputError(f"{flag} {path}: this file is an input; name another")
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
    outputs: Mapping[Flag, str], inputs: Iterable[str], command: str, message: str
) -> None:
    """Whatever cannot be written is passed over, as the first error is the one to tell."""
    report = ErrorReport(
        command=command, verdict=None, statement=f"No verdict: {message}", error=message
    )
    inputs = list(inputs)
    for flag, path in outputs.items():
        if flag.writes != "plot" or os.path.isfile(path):
            with suppress(PacboundError):
                check({flag: path}, inputs)
                write({flag: path}, report, None)


def _files(paths: Iterable[str]) -> set[str]:
    files = set()
    for path in paths:
        with suppress(PacboundError):
            files |= set(map(os.path.realpath, expand([path], [])))
    return files
