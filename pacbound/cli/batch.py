"""`batch` takes the flags of the command that it runs, and streams its CSV."""

import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from pacbound.cli import streams
from pacbound.options.flags import Flag, Given
from pacbound.render.spreadsheet import batch_rows, write_rows
from pacbound.results.reports import BatchReport
from pacbound.workflows.batch import CALCULATORS, open_batch
from pacbound.workflows.commands import COMMANDS
from pacbound.workflows.saving import writing


def flags_for_rows() -> dict[str, Flag]:
    return {
        name: declared
        for command in CALCULATORS
        for name, declared in COMMANDS[command].flags.items()
        if not declared.positional
    }


def print_csv(given: Given, watching: Callable[[], AbstractContextManager[None]]) -> BatchReport:
    """Rows wait on disk until the last is done, so that a bad one leaves no partial report."""
    with (
        writing("a temporary file"),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool,
    ):
        with watching(), open_batch(given) as batch:
            write_rows(spool, batch_rows(batch.command, batch.columns, batch.rows()))
            report = batch.report(rows=())
        spool.seek(0)
        streams.write(iter(partial(spool.read, 2**16), ""))
    return report
