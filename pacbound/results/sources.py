"""The files that a record rests on."""

from typing import TypedDict


class FileRead(TypedDict):
    """One file that a bound rests on, and what became of its rows."""

    name: str
    format: str
    sha256: str | None
    columns: dict[str, str]
    rows_read: int
    rows_missing: int
    rows_filtered: int


def read_whole(name: str, format: str, sha256: str | None, rows: int) -> FileRead:
    """Return a source of which no row is missing or left out, and whose columns have no roles."""
    return FileRead(
        name=name,
        format=format,
        sha256=sha256,
        columns={},
        rows_read=rows,
        rows_missing=0,
        rows_filtered=0,
    )
