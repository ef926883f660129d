"""The text of a file whose reading may stop at any row."""

import codecs
import io
from collections.abc import Iterator

from pacbound.readers.files.source import Source
from pacbound.readers.files.text import text_blocks


def live_blocks(source: Source) -> Iterator[str]:
    """Yield each line once it has ended, or several together once the source reads ahead.

    A last line without an end is left out.
    """
    chunks = source.chunks() if source.is_open_ended else _odd_lines_apart(source)
    for block in text_blocks(chunks, source.name, source.notices, only_ended=True):
        if source.reads_ahead or block.count("\n") == 1:
            yield block
        else:
            yield from io.StringIO(block)


def _odd_lines_apart(source: Source) -> Iterator[bytes]:
    """Split a chunk whose decoding may give a notice or an error, so that it comes at its line."""
    is_utf8 = True
    for index, chunk in enumerate(source.chunks()):
        is_plain = chunk.isascii()
        if not is_plain:
            is_utf8 = is_utf8 and _is_utf8(chunk)
            is_plain = is_utf8 and codecs.BOM_UTF8 not in chunk
        # The first chunk stays whole, since UTF-16 is told by it.
        if index and (not is_plain or b"\0" in chunk):
            yield from io.BytesIO(chunk)
        else:
            yield chunk


def _is_utf8(chunk: bytes) -> bool:
    try:
        chunk.decode()
    except UnicodeDecodeError:
        return False
    return True
