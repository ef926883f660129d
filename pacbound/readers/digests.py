"""The SHA-256 of data in memory, which has no bytes of a file to take it from."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from pacbound.readers.floats import Floats
from pacbound.readers.table import RowBlock, Table


class RespeltCells(list[str]):
    """Cells whose digest is taken from another spelling of the same values."""

    def __init__(self, cells: Sequence[str], digested: Sequence[str]) -> None:
        super().__init__(cells)
        self.digested = digested


def with_digest(table: Table) -> Table:
    """Return the table, now with a digest of the names and cells of the columns that are read."""
    blocks = table.row_blocks
    digests: dict[int, hashlib._Hash] = {}

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        digests.update(
            {position: hashlib.sha256() for position in set(positions) - table.undigested}
        )
        for block in blocks(positions):
            for position, cells in dict(zip(positions, block.columns, strict=True)).items():
                if position not in table.undigested:
                    digests[position].update(_digested_bytes(cells))
            yield block

    def sha256() -> str:
        if not digests and table.array is not None:  # The matrix was taken whole.
            array = table.array
            content = f"{array.dtype}{array.shape}".encode() + array.tobytes()
            return hashlib.sha256(content).hexdigest()
        columns = sorted((table.columns[i], digest.hexdigest()) for i, digest in digests.items())
        return hashlib.sha256(json.dumps(columns).encode()).hexdigest()

    table.row_blocks = row_blocks
    table.sha256 = sha256
    return table


def _digested_bytes(cells: Sequence[str]) -> bytes:
    if isinstance(cells, RespeltCells):
        cells = cells.digested
    if isinstance(cells, Floats):
        return cells.array.tobytes()
    return "\0".join([*cells, ""]).encode(errors="backslashreplace")
