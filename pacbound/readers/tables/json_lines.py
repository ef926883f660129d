"""JSON Lines, streamed; and the choice between that and a single JSON document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from pacbound.errors import FileError
from pacbound.readers.columns import absent_names
from pacbound.readers.files import limits
from pacbound.readers.files.live_text import live_blocks
from pacbound.readers.files.source import Source
from pacbound.readers.files.text import preview, text_blocks
from pacbound.readers.logs import lm_eval, promptfoo
from pacbound.readers.objects.rows import (
    Origin,
    RecordCells,
    doubt_late_ids,
    flat_records,
    streamed_table,
)
from pacbound.readers.objects.values import check_value_count, line_values, parse_json, value_marks
from pacbound.readers.table import BLOCK_ROWS, LIVE_SEARCH_ROWS, RowBlock, Table, refuse_table_flag
from pacbound.readers.tables.json_document import table_of_document

if TYPE_CHECKING:
    from pacbound.readers.tables.json_columns import ColumnDecoder

# The columns are the keys in this much of a file; more is read while a wanted key is absent.
_SAMPLE_CHARACTERS = limits.MIB // 4
_SEARCH_CHARACTERS = 8 * limits.MIB


def read_json(source: Source, wanted: Sequence[str], chosen: str | None = None) -> Table:
    """Return the table of JSON Lines or of a JSON document, or refuse the file.

    It is JSON Lines if the first line is a whole object and more follows.
    """
    head = preview(source.head).rstrip("\ufffd")  # In UTF-16, it ends within a character.
    may_be_live = source.is_live and source.goes_past_head and source.head.endswith(b"\n")
    if may_be_live and _is_object(head):
        refuse_table_flag(source.name, chosen)
        return _table_of_lines(source, live_blocks(source), wanted, is_live=True)
    blocks = text_blocks(
        _chunks_within_limits(source), source.name, source.notices, long_first_line=True
    )
    start = ""
    first_line = ""
    rest = ""
    for block in blocks:
        start += block
        first_line, _, rest = start.lstrip().partition("\n")
        if rest.strip() or len(rest) > limits.MIB:
            break
    if rest and not rest.isspace() and _is_object(first_line):
        refuse_table_flag(source.name, chosen)
        return _table_of_lines(source, chain([start], blocks), wanted)
    source.expect_whole()
    document = parse_json(_document_text(source.name, chain([start], blocks)), source.name)
    origin = Origin(source.name, "json", "record", source, wanted=wanted)
    return table_of_document(origin, document, wanted, chosen)


def _chunks_within_limits(source: Source) -> Iterator[bytes]:
    """Yield the chunks, and refuse a first line that is past the limits on a document."""
    chunks = source.chunks()
    size = 0
    marks = 0
    for chunk in chunks:
        yield chunk
        if b"\n" in chunk or b"\r" in chunk:
            break
        size += len(chunk)
        if size > limits.MAX_LINE_BYTES:
            source.expect_whole()
        marks += value_marks(chunk.decode("latin-1"))
        check_value_count(source.name, marks)
    yield from chunks


def _document_text(name: str, blocks: Iterable[str]) -> str:
    """Return the text of a document, and refuse one of too many values."""
    parts = []
    marks = 0
    for block in blocks:
        parts.append(block)
        marks += value_marks(block)
        check_value_count(name, marks)
    return "".join(parts)


def _is_object(line: str) -> bool:
    try:
        return isinstance(parse_json(line, ""), dict)
    except FileError:
        return False


def _table_of_lines(
    source: Source, blocks: Iterator[str], wanted: Sequence[str], is_live: bool = False
) -> Table:
    """Return the table whose columns are the keys of the first lines, or refuse them."""
    origin = Origin(source.name, "jsonl", "line", source, is_live, wanted)
    sample: list[str] = []  # Kept as text, which is far smaller than its records.

    def sampled_blocks() -> Iterator[str]:
        """Yield the first blocks, and keep them, until they show the columns."""
        size = 0
        is_waited_for = is_live and source.is_pipe
        for block in blocks:
            sample.append(block)
            yield block
            size += len(block)
            absent = absent_names(wanted, keys)
            has_waited_enough = len(sample) >= LIVE_SEARCH_ROWS or not absent
            if is_waited_for and keys and has_waited_enough:
                return
            if size >= (_SEARCH_CHARACTERS if absent else _SAMPLE_CHARACTERS):
                awaited.extend(absent)
                return

    keys: dict[str, None] = {}
    awaited: list[str] = []
    values = line_values(sampled_blocks(), source.name)
    if (first := next(values, None)) is None:
        raise FileError(
            f"{source.name} ends within its first line: end each record with a line end"
        )
    if promptfoo.is_result(first[1]):
        return promptfoo.table_of_results(origin, line_values(chain(sample, blocks), source.name))
    metrics: dict[str, None] = {}
    try:
        for _, record in flat_records(origin, chain([first], values)):
            keys |= dict.fromkeys(record)
            metrics |= dict.fromkeys(lm_eval.metrics_of(record))
    except FileError:
        if not (is_live and keys and _has_bad_line(origin, sample[-1])):
            raise
        # A live reading refuses that line only if it gets so far.
    log = lm_eval.log_of(origin, list(keys), list(metrics))

    def noting_late_keys(blocks: Iterable[str]) -> Iterator[str]:
        """Yield the blocks. One line of each shows if a run with ids has been appended."""
        for block in blocks:
            yield block
            with suppress(FileError):  # Bad lines are reported where the rows are read.
                last = parse_json(block[block.rstrip().rfind("\n") + 1 :], "")
                if isinstance(last, dict):
                    doubt_late_ids(table, absent_names(last, table.columns))

    if not is_live:
        blocks = noting_late_keys(blocks)
    records = flat_records(origin, line_values(chain(sample, blocks), source.name))
    rows = lm_eval.refusing_unnamed_filters(origin, log, records)
    table = streamed_table(origin, list(keys), rows, log, list(dict.fromkeys(awaited)))
    if log:
        return table
    # Loading the fast decoder pays only for a large file.
    can_decode_fast = not awaited and sum(map(len, sample)) >= _SAMPLE_CHARACTERS

    def live_rows(positions: Sequence[int]) -> Iterator[RowBlock]:
        from pacbound.readers.tables.live_json_lines import live_row_blocks

        decoder = _column_decoder(list(keys), are_all_keys=True) if can_decode_fast else None
        cells = RecordCells(origin, table, list(keys), positions)
        starts = range(0, len(sample), BLOCK_ROWS)
        sampled = ("".join(sample[start : start + BLOCK_ROWS]) for start in starts)
        lines = chain(sampled, blocks)
        return live_row_blocks(origin, lines, cells, decoder, positions, source.bad_lines)

    if is_live:
        source.read_ahead()
        if source.reads_ahead:
            table.row_blocks = live_rows
    elif can_decode_fast:
        table.row_blocks = partial(_decoded_row_blocks, origin, list(keys), chain(sample, blocks))
    return table


def _has_bad_line(origin: Origin, block: str) -> bool:
    try:
        list(flat_records(origin, line_values([block], origin.name)))
    except FileError:
        return True
    return False


def _column_decoder(keys: Sequence[str], are_all_keys: bool = False) -> "ColumnDecoder | None":
    """Return a fast decoder for these keys, unless one of them is unusual or comes twice."""
    from pacbound.readers.tables.json_columns import ColumnDecoder

    # A dot may stand for a nested key, and other characters may be written in several ways.
    is_plain = all(re.fullmatch(r"[\w -]+", key, re.ASCII) for key in keys)
    if is_plain and len(set(keys)) == len(keys):
        return ColumnDecoder(keys, are_all_keys)
    return None


def _decoded_row_blocks(
    origin: Origin, keys: Sequence[str], blocks: Iterable[str], positions: Sequence[int]
) -> Iterator[RowBlock]:
    """Yield a block of plain lines decoded at once, and any other a line at a time."""
    decoder = _column_decoder([keys[position] for position in positions])
    done = 0
    for block in blocks:
        count = block.count("\n") + (not block.endswith("\n"))
        if decoder and (columns := decoder.columns(block, count)):
            yield RowBlock(columns, origin.unit, range(done + 1, done + count + 1))
        else:
            records = flat_records(origin, line_values([block], origin.name, done))
            yield from streamed_table(origin, keys, records).row_blocks(positions)
        done += count
