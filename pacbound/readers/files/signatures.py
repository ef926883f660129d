"""Tells binary formats by their first bytes, and refuses by name those that are not read."""

import re

from pacbound.errors import FileError

GZIP = b"\x1f\x8b"
LFS_POINTER = b"version https://git-lfs"
NPY = b"\x93NUMPY"
PARQUET = b"PAR1\x15"
ZIP = (b"PK\x03\x04", b"PK\x05\x06")

_EXPORT = "save the rows as CSV"
_UNPACK = "unpack it, or pack it with gzip"
_UNSUPPORTED = (
    (rb"\x80[\x02-\x05]|\([dl]p\d+\n|ccopy_reg\n", "a pickle, which is never loaded", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "an old .xls or an encrypted workbook", "save it as .xlsx or CSV"),
    (rb"\x1f\x8b", "packed twice with gzip", "unpack it once"),
    (rb"BZh\d1AY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ", "an xz file", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a zstd file", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]", "an archive", "unpack it and give one file"),
    (rb"ARROW1\0|FEA1\0", "an Arrow or Feather file", "save it as Parquet or CSV"),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"RD[AX]\d\n|X\n\0\0", "an R data file", "save the rows with write.csv"),
    (rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a", "a PDF or a picture", _EXPORT),
    (LFS_POINTER, "a Git LFS pointer", "fetch its content with `git lfs pull`"),
)


def refuse_unsupported(name: str, head: bytes) -> None:
    """Refuse a file that begins like a format for which there is no reader."""
    for signature, kind, fix in _UNSUPPORTED:
        if re.match(signature, head):
            raise FileError(f"{name} is {kind}: {fix}")
