"""Spells dates and times as they are read from Parquet, without pyarrow."""

import datetime
from typing import Any

from pacbound.readers.objects.values import cell_text


def numpy_time_cells(times: Any) -> list[str]:
    """Return the cells of an array of datetime64, or of timedelta64 as counts of its unit."""
    import numpy

    times = numpy.asarray(times)
    if times.dtype.kind == "m":
        texts = times.astype("int64").astype(str)
    else:
        unit, _ = numpy.datetime_data(times.dtype)
        if unit in ("Y", "M", "W"):
            times = times.astype("datetime64[D]")
        elif unit in ("h", "m", "s"):
            times = times.astype("datetime64[ms]")
        texts = numpy.datetime_as_string(times)
    cells = numpy.where(numpy.isnat(times), "", texts).tolist()
    return [cell.replace("T", " ") for cell in cells]


def zoned_time_cells(local: Any, utc: Any, zone: object) -> list[str]:
    """Return the cells of instants in a time zone, given as its clock shows them and in UTC."""
    import numpy

    offsets = (numpy.asarray(local) - numpy.asarray(utc)).astype("timedelta64[s]").tolist()
    suffixes = {offset: _zone_suffix(offset, zone) for offset in set(offsets) - {None}}
    cells = numpy_time_cells(local)
    return [cell + suffixes.get(offset, "") for cell, offset in zip(cells, offsets, strict=True)]


def is_time_object(value: object) -> bool:
    """Return whether a Python object is a time, a date with a time, or a duration."""
    return isinstance(value, datetime.datetime | datetime.time | datetime.timedelta)


def time_object_cell(value: Any) -> str:
    """Return the cell of a Python object that may be a time. Parquet keeps microseconds."""
    if not is_time_object(value) or not cell_text(value):
        return cell_text(value)
    if isinstance(value, datetime.timedelta):
        return str(value // datetime.timedelta(microseconds=1))
    text: str = value.replace(tzinfo=None).isoformat(timespec="microseconds").replace("T", " ")
    offset = value.utcoffset()
    return text if offset is None else text + _zone_suffix(offset, value.tzinfo)


def _zone_suffix(offset: datetime.timedelta, zone: object) -> str:
    if str(zone) == "UTC":
        return "Z"
    sign = "-" if offset < datetime.timedelta(0) else "+"
    hours, minutes = divmod(abs(offset) // datetime.timedelta(minutes=1), 60)
    return f"{sign}{hours:02}{minutes:02}"
