"""Reads a whole table for a test to look at."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from pacbound.errors import FileError
from pacbound.readers.detect import open_table
from pacbound.readers.table import Table


@dataclass
class Read:
    table: Table
    rows: list[tuple[str, ...]]
    places: list[str]
    sha256: str | None

    @property
    def notices(self):
        return " ".join([*self.table.notices, *(doubt.notice() for doubt in self.table.doubts)])

    def column(self, name):
        return [row[self.table.columns.index(name)] for row in self.rows]


def read_all(table):
    rows, places = [], []
    for batch in table.row_blocks(range(len(table.columns))):
        rows += batch.rows
        places += map(batch.place, range(len(batch.rows)))
    return Read(table, rows, places, table.sha256())


def read(content, *wanted):
    """Text and bytes are first written to a file, whose name says nothing of the format."""
    if isinstance(content, str | bytes):
        with TemporaryDirectory() as folder:
            path = Path(folder, "results")
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return read(path, *wanted)
    with open_table(content, wanted) as table:
        return read_all(table)


def refusal(content, *wanted):
    with pytest.raises(FileError) as caught:
        read(content, *wanted)
    assert "\n" not in str(caught.value)
    return str(caught.value)
