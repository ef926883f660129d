"""`batch` streams its CSV."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from pacbound.cli import streams
from pacbound.commands.batch import Batch
from pacbound.render.spreadsheet import batch_rows, write_rows
from pacbound.render.text import without_commands
from pacbound.results.reports import BatchReport
from pacbound.saving import writing


def print_csv(
    options: Mapping[str, object], watching: Callable[[], AbstractContextManager[None]]
) -> BatchReport:
    """Rows wait on disk until the last is done, so that a bad one leaves no partial report."""
    with (
        writing("a temporary file"),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool,
    ):
        with watching():
            report = Batch.parsed(options).run_streaming(
                lambda rows: write_rows(spool, batch_rows(rows.command, rows.columns, rows))
            )
        spool.seek(0)
        streams.write(map(without_commands, spool))
    return report
